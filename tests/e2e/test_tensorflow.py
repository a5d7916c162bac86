"""TensorFlow from pip, as it comes."""

import os

import pytest
from harness import TESTS, needs_simulator, place

TENSORFLOW = os.environ.get("TEST_TENSORFLOW_PYTHON", "")
CASES = TESTS / "cases" / "frameworks"
pytestmark = [
    pytest.mark.skipif(not TENSORFLOW, reason="no TensorFlow: scripts/test --tensorflow installs it"),
    pytest.mark.slow,
]


@pytest.fixture
def case(watch):
    # Without the variable it may ask the network whether it is in Google's cloud.
    return lambda name, **env: watch([TENSORFLOW, CASES / name], env={"NO_GCE_CHECK": "true", **env})


def test_it_keeps_its_gpu(case):
    run = case("failures/tf_sees_gpu.py")
    assert run.status == 0 and "/physical_device:GPU:0" in run.stdout, run.stderr


@needs_simulator
def test_an_eager_fault_stops_at_its_line(case):
    run = case("stop/tf_eager.py", XLA_FLAGS="--xla_gpu_autotune_level=0")
    lines = (CASES / "stop/tf_eager.py").read_text().splitlines()
    file, line = place(run.origin["site"])
    assert file == "tf_eager.py" and lines[line - 1].endswith("# origin"), run.stderr
    assert (run.summary["unchecked"], run.summary["missed_by_wrappers"]) == (0, 0)


def test_a_fall_back_to_the_cpu_is_told(case):
    run = case("stop/tf_eager.py", CUDA_VISIBLE_DEVICES="")
    assert run.status == 0 and "CPU:0 nan" in run.stdout, run.stderr
    assert run.stderr.splitlines()[-1] == (
        "nanwatch: nothing was watched: TensorFlow was loaded, "
        "but CUDA failed to start, with CUDA_ERROR_NO_DEVICE"
    )
