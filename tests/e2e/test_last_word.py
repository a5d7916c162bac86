"""--rule, --skip by line or module, suppressions files and the comment on a line."""

import re
import shlex
import subprocess

import pytest
from harness import BUILD, GO_ON, NANWATCH, STOPPED, place, tagged

PROGRAM = "torch_layers.py"
IN_LAYERS, CALLER, OUTSIDE = (
    "{}:{}".format(*tagged(PROGRAM, tag)) for tag in ("in_layers", "caller", "outside")
)
EXAMPLE = BUILD / "examples" / "pow_gradient"


def findings_in(run):
    origins = [finding["origin"] for finding in run.events("finding")]
    return [origin["module"] or "{}:{}".format(*place(origin["site"])) for origin in origins]


@pytest.mark.slow
@pytest.mark.parametrize(
    "skip, left, unmatched",
    [
        (CALLER, ["blocks.0.0", "blocks.1.0", OUTSIDE], 1),
        (f"programs/{IN_LAYERS},layers.py:1-99", [OUTSIDE], 1),
        ("blocks.1,blocks.7", ["blocks.0.0", OUTSIDE], 1),
        (f"blocks.*.0,{OUTSIDE}", [], 0),
    ],
    ids=["a_caller_excuses_nothing", "line", "module", "glob"],
)
def test_skip_excuses_only_what_it_names(script, skip, left, unmatched):
    run = script(PROGRAM, "", *GO_ON, "--skip", skip)
    assert findings_in(run) == left and "aten::rsqrt" not in run.stderr
    assert len(run.summary["unmatched"]) == run.stderr.count("never matched") == unmatched
    assert "not seen to do harm" not in run.stderr


@pytest.mark.slow
def test_each_offer_of_a_report_works_as_it_is_pasted(script):
    first = script(PROGRAM, "")
    line, module = (shlex.split(offer) for offer in re.findall(r"--skip \S+$", first.stderr, re.MULTILINE))
    assert findings_in(first) == ["blocks.0.0"]
    assert findings_in(script(PROGRAM, "", *line)) == [OUTSIDE]
    assert findings_in(script(PROGRAM, "", *module)) == ["blocks.1.0"]


@pytest.mark.slow
def test_a_file_holds_entries_for_all_rules_or_for_some(script, tmp_path):
    file = tmp_path / "nanwatch.supp"
    file.write_text(
        "# Reasons go here.\n\nblocks.0  # or here\nblocks.1 for loss, state\naten::sqrt for host\nold.py:3\n"
    )
    run = script(PROGRAM, "", *GO_ON, "--suppressions", file)
    assert findings_in(run) == ["blocks.1.0"]
    assert run.summary["unmatched"] == [f"'old.py:3' at {file}:6 never matched a NaN or an Inf"]
    assert run.summary["unmatched"][0] in run.stderr


def test_a_line_of_cuda_cpp_is_excused_as_its_report_offers(watch, tmp_path):
    offer = re.search(r"--skip (\S+:\d+)$", watch([EXAMPLE]).stderr, re.MULTILINE)[1]
    watch([EXAMPLE], "--skip", offer).assert_quiet()
    # The command changes its folder before the library reads the file.
    (tmp_path / "nanwatch.supp").write_text(f"--skip {offer}\n")
    watch(["env", "-C", "/", EXAMPLE], "--suppressions", "nanwatch.supp", cwd=tmp_path).assert_quiet()


@pytest.mark.parametrize(
    "rules, status, findings, warnings",
    [
        (["host=warn"], 0, 0, 1),
        (["host=ignore"], 0, 0, 0),
        (["host=ignore", "host=stop", "loss=warn"], STOPPED, 1, 0),
    ],
)
def test_a_rule_is_overridden(watch, rules, status, findings, warnings):
    run = watch([EXAMPLE], *(word for rule in rules for word in ("--rule", rule)))
    assert (run.status, len(run.events("finding")), len(run.events("warning"))) == (
        status,
        findings,
        warnings,
    )
    assert "not seen to do harm" not in run.stderr
    assert (
        subprocess.run([NANWATCH, "report", "--exit-code", run.logs], capture_output=True).returncode
        == findings
    )


def test_the_option_that_a_warning_offers_makes_it_a_stop(scenario):
    offer = re.search(r"To stop here: (.*)", scenario("integers", "compared").stderr)[1]
    assert scenario("integers", "compared", *offer.split()).finding["escape"]["rule"] == "comparison"


@pytest.mark.parametrize(
    "option, words",
    [
        ("--rule=hots=warn", "NAME is loss, state, host"),
        ("--rule=host", "NAME=stop, NAME=warn or NAME=ignore"),
        ("--suppressions=missing.supp", "missing.supp: No such file"),
        ("--suppressions=.", "not a regular file"),
        ("--suppressions=bad.supp", "bad.supp:2: there is no rule 'hots'"),
    ],
)
def test_a_bad_rule_or_file_is_refused_before_the_job_starts(watch, tmp_path, option, words):
    (tmp_path / "bad.supp").write_text("train.py:3\ntrain.py:4 for hots\n")
    run = watch(["echo", "started"], option, cwd=tmp_path)
    assert (run.status, run.stdout) == (2, "") and words in run.stderr
