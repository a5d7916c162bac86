"""Healthy programs on other people's libraries: none stops, and each prints what it does without nanwatch."""

import re

import pytest
from harness import GO_ON, PYTHON, TESTS, needs_pytorch, skip_without_imports_of, two_ranks

pytestmark = [needs_pytorch, pytest.mark.slow]
FOLDER = TESTS / "programs" / "real_libraries"
UNDEFINED = FOLDER / "undefined_results.py"
SHIPPED = TESTS.parent / "shim" / "config" / "default.supp"
# These are run every time, and the rest under --long.
SLICE = {
    "trainer_fp16",
    "beam_sampling",
    "lora_trained_and_merged",
    "metrics_with_an_absent_class",
    "fp16_with_clipping",
    "zero_terminal_snr",
    "data_parallel_under_a_scaler",
    "fully_sharded",
}


def scenarios():
    for program in sorted(FOLDER.glob("on_*.py")):
        for name in re.findall(r"^def ([a-z]\w*)\(\):", program.read_text(), re.MULTILINE):
            marks = [] if name in SLICE else [pytest.mark.long]
            yield pytest.param(program, name, id=f"{program.stem}-{name}", marks=marks)


@pytest.mark.parametrize("program, name", list(scenarios()))
def test_a_healthy_program_runs_unchanged(watch, program, name, record_property):
    skip_without_imports_of(program)

    def run_it(is_watched):
        launcher = two_ranks() if program.stem == "on_two_ranks" else [PYTHON]
        variables = {
            "NANWATCH_ENABLE": str(int(is_watched)),
            "HF_HUB_OFFLINE": "1",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        return watch([*launcher, program, name], "--ptx", "0", env=variables)

    bare, watched = run_it(False), run_it(True)
    assert bare.status == 0 and bare.stdout.endswith("ok\n"), bare.stderr
    assert (watched.status, watched.stdout) == (0, bare.stdout), watched.stderr
    assert watched.events("finding") == watched.events("warning") == [], watched.stderr
    record_property("figure", watched.coverage)
    summaries = [summary for summary in watched.events("summary") if summary["launches"] > 0]
    assert summaries and all(summary["unchecked"] == 0 for summary in summaries), watched.stderr


def test_each_shipped_suppression_is_needed_and_is_enough(watch):
    skip_without_imports_of(UNDEFINED)
    command = [PYTHON, "-W", "ignore", UNDEFINED]
    shipped = watch(command)
    assert shipped.stdout == "ok\n"
    shipped.assert_all_checked_and_clean()

    entries = re.findall(r"^([^#\s]\S*):", SHIPPED.read_text(), re.MULTILINE)
    sites = watch(command, *GO_ON, "--default-suppressions=0").summary["sites"]
    files = [site["library_site"]["file"] for site in sites if site["reported_as"] != "birth"]
    assert sorted(file.partition("site-packages/")[2] for file in files) == sorted(entries)


def test_a_shipped_suppression_does_not_excuse_a_loss(watch):
    skip_without_imports_of(UNDEFINED)
    assert watch([PYTHON, UNDEFINED, "loss"]).finding["escape"]["rule"] == "loss"


@pytest.mark.long
def test_the_overflow_that_flan_t5_clamps_is_named_by_module_and_library_line(watch):
    """It downloads google/flan-t5-small."""
    run = watch([PYTHON, FOLDER / "flan_t5_fp16.py"], "--devices", "cpu")
    assert (run.status, run.events("finding")) == (0, []), run.stderr
    listed = (
        r"Inf born in aten::mm \(.*\) in encoder\.block\.\d\.layer\.1\.DenseReluDense\.wo, at transformers/"
    )
    assert re.search(listed + r"models/t5/modeling_t5\.py:\d+: fp16 overflow", run.stderr)
