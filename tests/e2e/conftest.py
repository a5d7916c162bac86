import itertools

import pytest
from harness import CUPY_PYTHON, JAX_PYTHON, NANWATCH, OFFLINE, PROGRAMS, PYTHON, TESTS, python_of, run

# By default JAX and CuPy hand the driver machine code alone. These make them include the PTX, and keep JAX
# from building graphs node by node and from using Triton's products, neither of which nanwatch checks.
PTX_SWITCHES = {
    "cupy": {"CUPY_COMPILE_WITH_PTX": "1"},
    "jax": {
        "XLA_FLAGS": "--xla_gpu_generate_line_info=true --xla_gpu_enable_command_buffer="
        " --xla_gpu_enable_triton_gemm=false --xla_gpu_autotune_level=0"
    },
}


@pytest.fixture
def watch(tmp_path):
    """Runs a command under nanwatch, with a log folder of its own."""
    if not NANWATCH:
        pytest.skip("TEST_NANWATCH is not set")
    numbers = itertools.count()
    return lambda command, *options, **kwargs: run(
        command, options, tmp_path / f"logs{next(numbers)}", **kwargs
    )


@pytest.fixture
def scenario(watch):
    """Runs one scenario of a program in tests/programs."""
    return lambda program, name, *options, **kwargs: watch([PROGRAMS / program, name], *options, **kwargs)


@pytest.fixture
def script(watch, tmp_path):
    """Runs one scenario of a PyTorch script in tests/programs."""
    if not PYTHON:
        pytest.skip("no CUDA PyTorch: TEST_PYTORCH_PYTHON is not set")
    caches = {
        "TRITON_CACHE_DIR": str(tmp_path / "triton"),
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor"),
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
    }

    def run_scenario(file, name, *options, arguments=(), env=None):
        command = [PYTHON, "-W", "ignore", TESTS / "programs" / file, name, *arguments]
        return watch(command, *options, env={**caches, **(env or {})})

    return run_scenario


@pytest.fixture
def framework(watch):
    """Runs a program with the Python of one of scripts/framework-env's environments."""

    def run_in(name, program, *options, arguments=(), env=None):
        return watch([python_of(name), program, *arguments], *options, env={**OFFLINE, **(env or {})})

    return run_in


@pytest.fixture
def other_framework(watch, tmp_path):
    """Runs other_frameworks.py in "jax" or "cupy", "healthy" or "faulty"."""
    variables = {
        "CUPY_CACHE_DIR": str(tmp_path / "cupy"),
        # Or JAX may look for a TPU over the network, and fall back to the CPU.
        "JAX_PLATFORMS": "cuda",
        "TPU_SKIP_MDS_QUERY": "1",
        # Or it takes three quarters of the GPU from the tests beside it.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }

    def run_in(framework, health, *options, with_ptx, env=None):
        python = {"jax": JAX_PYTHON, "cupy": CUPY_PYTHON}[framework]
        if not python:
            pytest.skip(f"no {framework}: TEST_{framework.upper()}_PYTHON is not set")
        command = [python, "-W", "ignore", TESTS / "programs/other_frameworks.py", f"in_{framework}", health]
        switches = PTX_SWITCHES[framework] if with_ptx else {}
        return watch(command, *options, env={**variables, **switches, **(env or {})})

    return run_in
