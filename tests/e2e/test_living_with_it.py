"""Runs that go on: counts by site, records in Python, --raise before the optimizer, pytest and notebooks."""

import json
import re
import subprocess

import pytest
from harness import (
    GO_ON,
    NANWATCH,
    PYTHON,
    STOPPED,
    TESTS,
    needs_pytorch,
    origin_of,
    place,
    skip_without,
    tagged,
)

pytestmark = [needs_pytorch, pytest.mark.slow]
PROGRAM = "torch_findings.py"
WARN_ONLY = TESTS / "cases" / "warn_only"


def report(*arguments):
    return subprocess.run([NANWATCH, "report", *arguments], capture_output=True, text=True)


def test_a_site_that_repeats_is_counted_with_its_steps(watch):
    program = WARN_ONLY / "warn_only_repeats.py"
    run = watch([PYTHON, program], *GO_ON)
    (site,) = run.summary["sites"]
    assert place(site["site"]) == origin_of(program)
    assert (site["count"], site["first_step"], site["last_step"], site["steps"]) == (3, 3, 10, [3, 7, 10])
    assert len(run.events("finding")) == 1
    assert "again in step 7, 2 times so far" in run.stderr and "(3 times, in steps 3, 7 and 10)" in run.stderr
    assert "seen      3 times, in steps 3, 7 and 10" in report(run.logs).stdout

    # As if it had been killed.
    (log,) = run.logs.glob("*.jsonl")
    log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
    assert re.search(r"finding +aten::log .* 3 +3 +10\n", report(run.logs).stdout)


def test_two_layers_at_one_line_are_two_sites(watch):
    skip_without("transformers")
    run = watch([PYTHON, WARN_ONLY / "warn_only_two_layers.py"], *GO_ON, env={"HF_HUB_OFFLINE": "1"})
    layers = ["model.layers.0", "model.layers.1"]
    assert [finding["origin"]["module"][:14] for finding in run.events("finding")] == layers
    assert [
        site["module"][:14] for site in run.summary["sites"] if site["reported_as"] == "finding"
    ] == layers
    assert all(layer in report(run.logs).stdout for layer in layers)


def test_a_program_gets_its_records_though_a_callback_fails(script):
    run = script(PROGRAM, "asked_and_called_back", *GO_ON)
    assert run.status == 0 and "ZeroDivisionError" in run.stderr
    given = json.loads(run.stdout.splitlines()[0])
    (record,) = given["findings"]
    assert [call["count"] for call in given["calls"]] == [1, 2] and given["calls"][-1] == record
    assert (record["event"], record["steps"], record["escape"]["rule"]) == ("finding", [1, 3], "decision")
    assert place(record["site"]) == tagged(PROGRAM, "log") and record["report"] in run.stderr
    assert record["origin"] == run.event("finding")["origin"]


@pytest.mark.parametrize("name", ["sgd", "fused_adam", "with_a_closure", "on_another_thread"])
def test_raise_comes_before_the_optimizer_writes(script, name):
    run = script(PROGRAM, name, "--raise")
    assert run.status == 0, run.stderr
    (record,) = json.loads(run.stdout.splitlines()[0])
    assert place(record["site"]) == tagged(PROGRAM, "root") and record["last_step"] == 1
    assert (record["escape"]["state"], record["escape"]["tensor"]) == (
        "gradient",
        "the optimizer's parameter 0",
    )


@pytest.mark.parametrize("name", ["mended_by_a_hook", "skipped_by_a_scaler"])
def test_raise_leaves_a_gradient_that_will_not_be_applied(script, name):
    run = script(PROGRAM, name, "--raise")
    assert (run.status, run.stdout, run.events("finding")) == (0, "[]\nok\n", []), run.stderr


@pytest.mark.parametrize("name", ["bad_loss_under_a_scaler", "bad_value_after_unscaling"])
def test_a_caught_error_does_not_leave_the_scaler_half_way(script, name):
    run = script(PROGRAM, name, "--raise")
    assert run.stdout == "skipped\n[0.25, 1.25]\nok\n", run.stderr


def test_damage_that_outlasts_a_caught_error_is_warned_of(script):
    run = script(PROGRAM, "buffer_spoilt_with_the_loss", "--raise")
    assert run.stdout == "loss\nok\n" and run.event("warning")["escape"]["tensor"] == "seen"


def test_a_tests_forked_worker_is_stopped_since_no_test_runner_hears_it(watch, tmp_path):
    skip_without("pytest")
    (tmp_path / "test_forks.py").write_text("""if True:
        import multiprocessing, torch
        def test_worker():
            torch.ones(1).sum()
            worker = multiprocessing.get_context("fork").Process(target=lambda: (-torch.ones(1)).log().item())
            worker.start()
            worker.join()
            assert worker.exitcode == 65""")
    run = watch([PYTHON, "-m", "pytest", "-p", "no:cacheprovider"], "--devices", "cpu", cwd=tmp_path)
    assert run.status == 0 and "1 passed" in run.stdout


def test_the_example_sends_its_findings_to_tensorboard(watch, tmp_path):
    skip_without("tensorboard")
    run = watch([PYTHON, TESTS.parent / "examples/findings_to_tensorboard.py", tmp_path / "runs"], "--raise")
    assert re.findall(r"step (\d) skipped", run.stdout) == ["2", "5"] and "weights finite: True" in run.stdout
    read = """if True:
        import sys
        from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
        events = EventAccumulator(sys.argv[1]).Reload()
        last = events.Scalars(*events.Tags()["scalars"])[-1]
        print(last.step, last.value, len(events.Tags()["tensors"]))"""
    assert subprocess.check_output([PYTHON, "-c", read, tmp_path / "runs"], text=True) == "5 2.0 1\n"


@pytest.mark.parametrize("options", [(), ("--raise",)], ids=["held", "raised"])
def test_under_pytest_only_the_guilty_tests_fail(watch, tmp_path, options):
    skip_without("pytest")
    program = tmp_path / "test_watched.py"
    program.write_text((TESTS / "programs/under_pytest.py").read_text())
    selection = ["-k", "not on_purpose"] if options else []
    run = watch(
        [PYTHON, "-m", "pytest", "-rA", "-p", "no:cacheprovider", *selection, program], *options, cwd=tmp_path
    )
    outcomes = {
        name: outcome for outcome, name in re.findall(r"^([A-Z]+) \S+::test_(\w+)", run.stdout, re.MULTILINE)
    }
    assert outcomes == {
        **dict.fromkeys(["before", "between", "after", *["on_purpose"] * (not options)], "PASSED"),
        **dict.fromkeys(
            ["guilty_and_never_waits", "guilty_at_the_same_line", "guilty_and_fails_by_itself"], "FAILED"
        ),
        "with_a_guilty_fixture": "ERROR",
        "known_to_be_guilty": "XFAIL",
    }
    assert run.status == (1 if options else STOPPED) and "its own error" in run.stdout
    if not options:
        assert run.stdout.count("weight.log().sum().backward()  # @guilty") >= 4


def test_a_notebooks_cell_is_quoted_in_the_terminal_and_from_the_log(watch, tmp_path):
    skip_without("IPython")
    line = "roots = values.sqrt()"
    notebook = f"""if True:
        from IPython.core.interactiveshell import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_cell("import torch; values = torch.tensor([-1.0]).cuda()")
        shell.run_cell("count = 1\\n{line}")
        shell.run_cell("print(roots.tolist())")"""
    run = watch([PYTHON, "-c", notebook], env={"IPYTHONDIR": str(tmp_path)})
    assert (run.origin["site"]["line"], run.origin["site"]["source"]) == (2, line)
    assert (
        line in run.stderr
        and line in report(run.logs).stdout
        and line in report(run.logs, "--html", "-").stdout
    )
