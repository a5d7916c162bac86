import itertools

import pytest
from harness import NANWATCH, PROGRAMS, run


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
