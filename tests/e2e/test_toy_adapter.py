"""A framework is one folder and one line in a list: tests/toy_adapter/toy is all that this one adds."""

import sys

import pytest
from harness import BUILD, LIBRARY, PYTHON, TESTS, needs_pytorch, place, tagged

TOY = BUILD / "tests/toy_adapter"
SCRIPT = "toy_training.py"


@pytest.fixture
def train(watch):
    if not (TOY / "libnanwatch.so").exists():
        pytest.skip("this build has no toy adapter")

    def run(scenario, *options, python=sys.executable, library=TOY / "libnanwatch.so"):
        script = [python, TESTS / "programs" / SCRIPT, scenario, TOY / "libtoy.so"]
        # The other preloads, such as the simulated GPU's, stay.
        swap = 'export LD_PRELOAD=${LD_PRELOAD/"$0"/"$1"}; shift; exec "$@"'
        return watch(["bash", "-c", swap, LIBRARY.resolve(), library, *script], *options)

    return run


@pytest.mark.parametrize("device, options", [("gpu", ()), ("cpu", ("--devices", "gpu,cpu"))])
def test_it_gets_its_operator_line_cause_and_step_on_either_device(train, device, options):
    run = train(device, *options)
    assert (run.origin["op"], run.origin["step"]) == ("toy::log", 2)
    assert place(run.origin["site"]) == tagged(SCRIPT, "log")
    assert "log of a negative number" in run.stderr
    assert run.finding["escape"]["rule"] == "loss"
    assert place(run.finding["escape"]["site"]) == tagged(SCRIPT, "backward")


def test_an_operators_kernels_are_checked_as_one(train):
    run = train("healthy", "--stop-on", "birth")
    run.assert_quiet()
    assert (run.summary["launches"], run.summary["steps"]) == (20, 5)


def test_without_the_adapter_they_are_not(train):
    run = train("healthy", "--stop-on", "birth", library=LIBRARY)
    assert run.origin["op"] == "prepare"


def test_skip_knows_its_operators(train):
    train("gpu", "--skip", "toy::log").assert_quiet()


@needs_pytorch
@pytest.mark.parametrize(
    "scenario, op, line",
    [("toy_beside_pytorch", "toy::log", "shared_log"), ("pytorch_beside_toy", "aten::sqrt", "sqrt")],
)
def test_a_nan_is_followed_from_one_framework_to_another(train, scenario, op, line):
    run = train(scenario, python=PYTHON)
    assert (run.origin["op"], run.finding["escape"]["rule"]) == (op, "loss")
    assert place(run.origin["site"]) == tagged(SCRIPT, line)
