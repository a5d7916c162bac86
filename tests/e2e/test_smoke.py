"""The first phase of scripts/gpu-check: is each kind of program left alone if healthy, and traced if not?"""

import pytest
from harness import SIMULATED, needs_gpu, place, tagged

ORIGINS = {
    "static_runtime": ("paths.cu", "launch_by_call"),
    "torch_eager": ("torch_smoke.py", "deviations"),
    "torch_compiled": ("torch_smoke.py", "deviations"),
    "torch_graphed": ("torch_smoke.py", "deviations"),
    "jax": ("other_frameworks.py", "in_jax"),
    "cupy": ("other_frameworks.py", "in_cupy"),
}
HEALTHY_OUTPUT = {
    "static": "start\nend\n",
    "torch": "step 0\nstep 1\nstep 2\nstep 3\nok\n",
    "jax": "[[2.0, 4.0], [6.0, 8.0]]\n",
    "cupy": "[[2.0, 4.0], [6.0, 8.0]]\n",
}


def cases():
    """In an order that gives no worker two of the compiled ones, which take far the longest."""
    for cupti in ("on", "off"):
        for program in ORIGINS:
            marks = [needs_gpu if program == "static_runtime" else pytest.mark.slow]
            if SIMULATED and cupti == "off" and program != "static_runtime":
                marks.append(pytest.mark.long)
            yield pytest.param(program, cupti, id=f"{program}-cupti_{cupti}", marks=marks)


@pytest.fixture
def start(request, record_property, scenario, other_framework):
    def run_program(program, cupti, health):
        family, _, way = program.partition("_")
        if family == "static":
            name = {"healthy": "freed_at_once", "faulty": "launch_by_call"}[health]
            run = scenario("paths_static", name, "--cupti", cupti)
        elif family == "torch":
            script = request.getfixturevalue("script")
            run = script("torch_smoke.py", way, "--cupti", cupti, arguments=[health])
        else:
            run = other_framework(family, health, "--cupti", cupti)
        record_property("figure", run.coverage)
        return run

    return run_program


@pytest.mark.parametrize("program, cupti", list(cases()))
def test_healthy(start, program, cupti):
    run = start(program, cupti, "healthy")
    run.assert_all_checked_and_clean()
    assert run.stdout == HEALTHY_OUTPUT[program.partition("_")[0]]


@pytest.mark.parametrize("program, cupti", list(cases()))
def test_faulty(start, program, cupti):
    run = start(program, cupti, "faulty")
    assert place(run.origin["site"]) == tagged(*ORIGINS[program]), run.stderr
    assert run.origin["cause"] == "computed" and run.origin["num_nan"] > 0, run.stderr
    assert run.summary["missed_by_wrappers"] == 0
    if program.startswith("torch"):
        assert run.stdout == "step 0\nstep 1\n"
