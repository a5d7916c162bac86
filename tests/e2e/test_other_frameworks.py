"""JAX with its pool off, and with one that takes most of the GPU. test_smoke.py has the plainest runs."""

import pytest
from harness import SIMULATED, place, tagged

pytestmark = [pytest.mark.slow, *[pytest.mark.long] * SIMULATED]


def assert_traced(run):
    assert place(run.origin["site"]) == tagged("other_frameworks.py", "in_jax"), run.stderr
    assert (run.origin["cause"], run.origin["num_nan"]) == ("computed", 1)


def test_a_nan_is_traced_in_jax_without_its_pool(other_framework):
    assert_traced(other_framework("jax", "faulty", "--unpool"))


@pytest.mark.serial
def test_a_nan_is_traced_in_jax_when_its_pool_takes_most_of_the_gpu(other_framework):
    assert_traced(other_framework("jax", "faulty", env={"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}))
