"""`nanwatch doctor` on a machine that works, and on ones that do not."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, NANWATCH, PYTHON, SIMULATED, needs_pytorch, needs_simulator, python_of

pytestmark = pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")


def doctor(*options, command=NANWATCH, python=sys.executable, simulate=SIMULATED, **variables):
    words = [command, "doctor", "--python", python, *(["--simulate"] if simulate else []), *options]
    done = subprocess.run(words, env={**os.environ, **variables}, capture_output=True, text=True, timeout=900)
    assert done.returncode == ("FAIL" in done.stdout), done.stdout + done.stderr
    return done.stdout


@needs_pytorch
def test_it_finds_a_nan_that_pytorch_computes():
    text = doctor(python=PYTHON)
    assert re.search(r"ok +gpu:0 .*a planted NaN was found", text)
    assert re.search(r"ok +torch .*blamed on its operator", text) and "All is well" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "cupy",
        *(
            pytest.param(name, marks=pytest.mark.long)
            for name in ["jax", "tensorflow", "paddle", "mindspore", "numba"]
        ),
    ],
)
def test_it_finds_a_nan_in_each_other_framework(name):
    # Paddle's kernels cannot run on the simulated GPU.
    words = "planted on the CPU was found" if name == "paddle" and SIMULATED else "blamed on its operator"
    text = doctor(python=python_of(name))
    assert re.search(rf"ok +{name} .*{words}", text) and "All is well" in text, text


def test_a_framework_whose_nan_is_missed_fails(tmp_path):
    (tmp_path / "cupy.py").write_text(
        "from unittest.mock import Mock\n__version__ = '99'\nis_available = log = array = Mock()\n"
        "cuda = Mock(**{'driver.get_build_version.return_value': 13000})"
    )
    assert re.search(r"FAIL +cupy +99: a planted NaN was not traced", doctor(PYTHONPATH=str(tmp_path)))


@needs_simulator
def test_it_plants_a_nan_on_each_device_whatever_the_settings():
    text = doctor(SIMGPU_DEVICES="3", NANWATCH_SKIPPED_OP_LIST="*")
    passed = re.findall(r"^ok +(\S+)", text, re.MULTILINE)
    assert {"nanwatch", "driver", "gpu:0", "gpu:1", "gpu:2", "CUPTI", "cuDNN", "Python"} <= set(passed)
    assert "All is well" in text


@needs_simulator
@pytest.mark.parametrize(
    ("settings", "pattern"),
    [
        ({"NANWATCH_SYNK": "1"}, r"FAIL +settings .*NANWATCH_SYNC"),
        ({"CUDA_VISIBLE_DEVICES": ""}, r"FAIL +driver .*\n.*CUDA_VISIBLE_DEVICES"),
        ({"SIMGPU_MEMORY_TAKEN": "8G"}, r"FAIL +gpu:0 .*\n.*nvidia-smi"),
        ({"python": "/no/python"}, r"FAIL +Python .*not found\n.*--python"),
    ],
)
def test_it_says_what_is_wrong_and_what_to_do(settings, pattern):
    assert re.search(pattern, doctor(**settings))


@pytest.mark.skipif(Path("/dev/nvidiactl").exists(), reason="needs a machine with no GPU")
def test_a_missing_driver_is_named():
    assert re.search(r"FAIL +driver ", doctor(simulate=False))


def test_a_torch_that_cannot_be_imported_is_named(tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('libtorch.so is missing')")
    assert re.search(r"FAIL +torch +ImportError: libtorch.so", doctor(PYTHONPATH=str(tmp_path)))


@needs_simulator
def test_a_library_that_is_missing_or_sees_nothing_is_found_out(tmp_path):
    for folder in ("bin", "lib"):
        (tmp_path / folder).mkdir()
    subprocess.run(["cp", NANWATCH, tmp_path / "bin"], check=True)
    (tmp_path / "lib/simgpu").symlink_to(BUILD / "lib/simgpu")
    assert re.search(r"FAIL +nanwatch .*libnanwatch.so", doctor(command=tmp_path / "bin/nanwatch"))
    shutil.copy(BUILD / "lib/simgpu/libnvrtc.so.12", tmp_path / "lib/libnanwatch.so")
    assert re.search(r"FAIL +gpu:0 .*was missed", doctor(command=tmp_path / "bin/nanwatch"))


@needs_pytorch
def test_with_no_gpu_it_finds_a_nan_on_the_cpu():
    assert re.search(r"ok +torch .*on the CPU was found", doctor(python=PYTHON, CUDA_VISIBLE_DEVICES=""))
