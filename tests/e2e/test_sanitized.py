"""A program that is built with AddressSanitizer runs watched, and its sanitizer still works."""

import ctypes.util

import pytest
from harness import place, tagged

pytestmark = pytest.mark.skipif(not ctypes.util.find_library("asan"), reason="libasan is not installed")
# NVIDIA's driver maps memory in the sanitizer's shadow gap. It is also an option of the user's, to be kept.
OPTIONS = {"ASAN_OPTIONS": "protect_shadow_gap=0:exitcode=42"}


def test_a_healthy_program_has_no_report_and_no_leak(scenario):
    run = scenario("sanitized", "healthy", env=OPTIONS)
    run.assert_quiet()
    assert run.stdout == "start\n2 8 -18 32 \n2 8 -18 32 \ncaught\nend\n"


def test_a_nan_is_traced(scenario):
    assert place(scenario("sanitized", "faulty", env=OPTIONS).origin["site"]) == tagged(
        "sanitized.cu", "born"
    )


@pytest.mark.parametrize(
    "name, words",
    [("overflows", "heap-buffer-overflow"), ("leaks", "1234 byte(s) leaked in 1 allocation(s)")],
)
def test_the_programs_own_errors_are_reported(scenario, name, words):
    run = scenario("sanitized", name, env=OPTIONS)
    assert run.status == 42 and words in run.stderr, run.stderr
