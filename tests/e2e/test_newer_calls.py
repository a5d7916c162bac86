"""The calls that came with CUDA 13.1 and 13.2 are followed like their elders."""

import pytest
from harness import place, tagged

DRIVER_LACKS_IT = 77


@pytest.fixture
def newer(scenario):
    def run_or_skip(name):
        run = scenario("newer_calls", name)
        if run.status == DRIVER_LACKS_IT:
            pytest.skip("needs a driver for CUDA 13.2")
        return run

    return run_or_skip


@pytest.mark.parametrize(
    "name, function",
    [("downloads_flat", "cuMemcpyWithAttributesAsync"), ("downloads_3d", "cuMemcpy3DWithAttributesAsync")],
)
def test_a_nan_that_is_copied_to_the_host_escapes(newer, name, function):
    run = newer(name)
    assert place(run.origin["site"]) == tagged("newer_calls.cu", "born")
    assert (run.finding["escape"]["op"], run.stdout) == (function, "start\n")


@pytest.mark.parametrize("name", ["overwrites_flat", "overwrites_3d"])
def test_a_nan_that_is_overwritten_does_not(newer, name):
    run = newer(name)
    assert (run.status, run.stdout) == (0, "start\n1 2 3 4 \nend\n"), run.stderr
    assert [(birth["kernel"], birth["num_nan"]) for birth in run.events("birth")] == [("root", 1)]
    assert run.summary["unchecked"] == 0


def test_a_host_function_runs(newer):
    run = newer("host_function")
    run.assert_quiet()
    assert run.stdout == "start\ncalled\nend\n"
