"""Healthy programs on other people's libraries: none stops, and each prints what it does without nanwatch."""

import re

import pytest
from harness import PYTHON, TESTS, needs_pytorch, two_ranks

pytestmark = [needs_pytorch, pytest.mark.slow]
FOLDER = TESTS / "programs" / "libraries"
# One of each library's is run every time, and the rest under --long.
SLICE = {"fp16_with_clipping"}


def scenarios():
    for program in sorted(FOLDER.glob("on_*.py")):
        for name in re.findall(r"^def ([a-z]\w*)\(\):", program.read_text(), re.MULTILINE):
            marks = [] if name in SLICE else [pytest.mark.long]
            yield pytest.param(program, name, id=f"{program.stem}-{name}", marks=marks)


@pytest.mark.parametrize("program, name", list(scenarios()))
def test_a_healthy_program_runs_unchanged(watch, program, name, record_property):
    def run_it(is_watched):
        launcher = two_ranks() if program.stem == "on_two_ranks" else [PYTHON]
        variables = {"NANWATCH_ENABLE": str(int(is_watched)), "HF_HUB_OFFLINE": "1", "GLOO_SOCKET_IFNAME": "lo"}
        return watch([*launcher, program, name], "--ptx", "0", env=variables)

    bare, watched = run_it(False), run_it(True)
    assert bare.status == 0 and bare.stdout.endswith("ok\n"), bare.stderr
    assert (watched.status, watched.stdout) == (0, bare.stdout), watched.stderr
    assert watched.events("finding") == watched.events("warning") == [], watched.stderr
    record_property("figure", watched.coverage)
    summaries = [summary for summary in watched.events("summary") if summary["launches"] > 0]
    assert summaries and all(summary["unchecked"] == 0 for summary in summaries), watched.stderr
