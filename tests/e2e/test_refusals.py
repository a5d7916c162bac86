"""Calls that cuDNN, cuBLAS, NCCL or CUDA refuse. The real cuDNN needs no GPU to refuse."""

import sys

import pytest
from harness import NANWATCH, PROGRAMS, needs_simulator, place, run, tagged

PLUGIN = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).refuse(sys.argv[2].encode()) != 0)"
ROUTES = {
    "linked": [PROGRAMS / "refusals"],
    "dlsym": [PROGRAMS / "refusals_by_dlsym"],
    "local": [sys.executable, "-c", PLUGIN, PROGRAMS / "librefusals_plugin.so"],
}


@pytest.fixture
def refuse(tmp_path):
    if not NANWATCH:
        pytest.skip("TEST_NANWATCH is not set")
    return lambda fault, route="linked": run([*ROUTES[route], fault], (), tmp_path / "logs", simulate=False)


@pytest.mark.parametrize("route", ROUTES)
def test_too_many_rows_are_named_however_cudnn_is_reached(refuse, route):
    result = refuse("rows", route)
    failure = result.event("library_failure")
    assert (failure["function"], failure["status"]) == (
        "cudnnBatchNormalizationForwardInference",
        "CUDNN_STATUS_NOT_SUPPORTED",
    )
    assert "{}:{}".format(*tagged("refusals.cpp", "refused")) in result.stderr
    report = result.stderr.partition("returned 3000")[0]
    for words in (
        "inference, spatial mode, epsilon 1e-05",
        "x: fp32[130644, 100, 1, 1]",
        "at most 65535 rows",
        "Split the batch",
    ):
        assert words in report
    assert (result.status, result.event("first_cause")["cause"]) == (1, "library_failure")


@pytest.mark.parametrize(
    "fault, cause",
    [
        ("rows_per_activation", "per-activation inference takes at most 262136 rows"),
        ("epsilon", "epsilon must not be negative"),
        ("rank", "x must have 4 or 5 dimensions, and has 3"),
        ("shapes", "y must have the shape of x"),
        ("channels", "scale must have the shape [1, 100, 1, 1]"),
        ("half", "scale must be fp32 beside fp32 data"),
        ("null", "mean is a null pointer"),
        ("empty", "every dimension must be at least 1"),
        ("huge", "a tensor must have fewer than 2^31 elements"),
        pytest.param("no_gpu", "cause unknown", marks=needs_simulator),
    ],
)
def test_each_rule_is_named(refuse, fault, cause):
    assert refuse(fault).event("library_failure")["cause"].startswith(cause)


@pytest.mark.parametrize(
    "program, name, status",
    [
        ("libraries", "refused_product", "CUBLAS_STATUS_INVALID_VALUE"),
        ("collectives", "refused_collective", "invalid argument"),
    ],
)
def test_any_failed_library_call_shows_free_memory(scenario, program, name, status):
    result = scenario(program, name)
    failure = result.event("library_failure")
    assert (failure["status"], place(failure["site"])) == (status, tagged(f"{program}.cu", name))
    assert f"{failure['free_bytes']:,} bytes" in result.stderr


@needs_simulator
def test_a_nearly_full_device_is_suspected(scenario):
    result = scenario("libraries", "refused_product", env={"SIMGPU_MEMORY": "64M"})
    assert "nearly full" in result.event("library_failure")["cause"]
    assert "status 7" in result.stdout


def test_rejected_launches_and_copies_are_reported_once(scenario):
    result = scenario("failures", "rejected")
    launch, copy = result.events("call_failure")
    assert place(launch["site"]) == tagged("failures.cu", "empty_grid")
    assert (copy["function"], place(copy["site"])) == ("cudaMemcpy", tagged("failures.cu", "long_copy"))
    assert "is 0" in launch["cause"] and "has only 16 bytes" in copy["cause"]
    assert (result.status, result.stdout) == (0, "start\nlast error 1\nend\n")
    assert "198 more failures" in result.stderr
