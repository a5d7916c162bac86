"""CuPy and JAX, with their pools on and off. test_smoke.py has their plainest runs."""

import pytest
from harness import STOPPED, needs_gpu, place, tagged

pytestmark = pytest.mark.slow


def assert_traced(run, framework):
    assert place(run.origin["site"]) == tagged("other_frameworks.py", f"in_{framework}"), run.stderr
    assert (run.origin["cause"], run.origin["num_nan"]) == ("computed", 1)


def test_a_nan_is_traced_in_jax_without_its_pool(other_framework):
    assert_traced(other_framework("jax", "faulty", "--unpool", with_ptx=True), "jax")


@pytest.mark.serial
def test_a_nan_is_traced_in_jax_when_its_pool_takes_most_of_the_gpu(other_framework):
    run = other_framework("jax", "faulty", with_ptx=True, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "true"})
    assert_traced(run, "jax")


@needs_gpu  # the simulated one cannot run machine code
@pytest.mark.parametrize("framework", ["cupy", "jax"])
def test_a_nan_is_traced_with_the_frameworks_own_defaults(other_framework, record_property, framework):
    run = other_framework(framework, "faulty", with_ptx=False)
    record_property("figure", run.coverage)
    traced = [birth for birth in run.events("birth") if birth["cause"] == "computed"]
    # Any other outcome, such as a crash or "all checked", is a plain failure.
    if not traced and run.status in (0, STOPPED) and run.summary["unchecked"] > 0:
        pytest.xfail("the NaN was not traced: its kernel came with no PTX, and went unchecked")
    assert_traced(run, framework)
