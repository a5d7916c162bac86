"""A job that loaded a framework and gave nanwatch nothing to watch is told so, once."""

import shutil
import sys

import pytest
from harness import LIBRARY, PROGRAMS, needs_simulator

# A library of each framework, where its wheel has it.
LIBRARIES = {
    "torch/lib/libtorch_cpu.so": "PyTorch",
    "tensorflow/libtensorflow_framework.so.2": "TensorFlow",
    "jaxlib/_jax.so": "JAX",
    "jaxlib/xla_extension.so": "JAX",
    "paddle/base/libpaddle.so": "Paddle",
    "mindspore/_c_expression.cpython-311-x86_64-linux-gnu.so": "MindSpore",
    "cupy/_core/core.cpython-311-x86_64-linux-gnu.so": "CuPy",
    "numba/_dispatcher.cpython-311-x86_64-linux-gnu.so": "Numba",
}
JAX = "jaxlib/_jax.so"
START_CUDA = "ctypes.CDLL('libcuda.so.1').cuInit(0)"


def closing_line(framework, reason):
    return f"nanwatch: nothing was watched: {framework} was loaded, but {reason}\n"


@pytest.fixture
def loading(tmp_path):
    """Makes a Python command that loads a library from a framework's path, as an import does, and goes on."""

    def command(path, then="pass"):
        library = tmp_path / path
        library.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAMS / "libstubs.so", library)
        load = f"hasattr(ctypes.CDLL('{library}'), 'PyInit_module')"
        return [sys.executable, "-c", f"import ctypes, os, subprocess, sys; {load}; {then}"]

    return command


@pytest.mark.parametrize("path", LIBRARIES)
def test_each_framework_is_named(watch, loading, path):
    run = watch(loading(path))
    assert (run.status, run.stderr) == (0, closing_line(LIBRARIES[path], "it loaded no CUDA driver"))


def test_a_folder_that_is_named_after_a_framework_is_none(watch, loading):
    run = watch(loading("cupy/lib/numba/jaxlib/libother.so"))
    assert (run.status, run.stderr) == (0, "")


@pytest.mark.parametrize(
    "then, devices, reason",
    [
        ("ctypes.CDLL('libcuda.so.1')", "0", "it never started CUDA"),
        (START_CUDA, "", "CUDA failed to start, with CUDA_ERROR_NO_DEVICE"),
        (START_CUDA, "0", "it launched no kernel"),
    ],
    ids=["not started", "no device", "no kernel"],
)
def test_the_reason_is_given(watch, loading, then, devices, reason):
    run = watch(loading(JAX, then), env={"CUDA_VISIBLE_DEVICES": devices})
    assert (run.status, run.stderr) == (0, closing_line("JAX", reason))


def test_a_preload_that_is_disabled_says_nothing(watch, loading):
    run = watch(["env", f"LD_PRELOAD={LIBRARY}", *loading(JAX)], env={"NANWATCH_ENABLE": "0"})
    assert (run.status, run.stderr) == (0, "")


def test_work_anywhere_below_counts(watch, loading):
    child = ["sh", "-c", '"$0" exits_at_once; true', str(PROGRAMS / "life")]
    run = watch(loading(JAX, f"subprocess.run({child}, check=True)"))
    assert (run.status, run.stderr) == (0, "")


def test_programs_that_run_one_after_another_each_say_it(watch, loading):
    run = watch(["sh", "-c", '"$@"; "$@"', "sh", *loading(JAX)])
    assert run.stderr == closing_line("JAX", "it loaded no CUDA driver") * 2


def test_a_program_may_close_our_descriptor_and_use_its_number(watch, loading):
    then = "import socket; os.closerange(3, 99); ends = socket.socketpair(); [end.send(b'w') for end in ends]"
    run = watch(loading(JAX, f"{then}; [end.detach() for end in ends]"))
    assert run.stderr == closing_line("JAX", "it loaded no CUDA driver")


def test_a_process_with_no_framework_holds_no_descriptor_of_ours(watch):
    command = [sys.executable, "-c", "import ctypes, os; print(os.listdir('/proc/self/fd'))"]
    assert watch(command).stdout == watch(command, env={"NANWATCH_ENABLE": "0"}).stdout != ""


@pytest.mark.slow
def test_pytorchs_helper_processes_leave_it_to_their_parent(script):
    run = script("torch_family.py", "with_helpers")
    assert run.status == 0, run.stderr
    assert run.stderr.startswith("nanwatch: nothing was watched: PyTorch was loaded, but ")
    assert len(run.stderr.splitlines()) == 1


@needs_simulator
@pytest.mark.slow
def test_a_launcher_whose_worker_was_watched_says_nothing(script):
    run = script("torch_family.py", "as_a_launcher")
    assert (run.status, run.stdout.split()[0]) == (0, "4.0"), run.stderr
    assert "nothing was watched" not in run.stderr
