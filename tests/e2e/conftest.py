import itertools

import pytest
from harness import NANWATCH, PROGRAMS, PYTHON, TESTS, run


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
