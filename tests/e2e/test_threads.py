"""Many threads, streams and devices at once. The simulated GPU faults at a scan of freed memory."""

import os

import pytest
from harness import GO_ON, PROGRAMS, needs_simulator, place, tagged

SANITIZED = os.environ.get("TEST_SANITIZED_PRELOADS", "").split()


def check_schedule(watch, seed, prefix=()):
    variables = {"SIMGPU_DEVICES": "2", "SIMGPU_SEED": str(seed), "SIMGPU_DELAY_MS": str(seed % 3)}
    run = watch([*prefix, PROGRAMS / "threads", "together", seed], *GO_ON, env=variables)
    assert (run.status, run.stdout) == (0, "start\nend\n"), (seed, run.stderr)
    origins = [finding["origin"] for finding in run.events("finding")]
    assert sorted(origin["kernel"] for origin in origins) == sorted(f"planted<{n}>" for n in range(16)), seed
    assert {place(origin["site"]) for origin in origins} == {tagged("threads.cu", "planted")}
    assert (run.summary["launches"], run.summary["unchecked"]) == (16 * 6 * 4, 0), (seed, run.stderr)


@pytest.mark.parametrize(
    "seeds",
    [range(8), pytest.param(range(1000), marks=[pytest.mark.long, needs_simulator])],
    ids=["8", "1000"],
)
def test_every_planted_nan_is_found_under_every_schedule(watch, seeds):
    for seed in seeds:
        check_schedule(watch, seed)


@needs_simulator
@pytest.mark.skipif(not SANITIZED, reason="scripts/test --sanitizers builds the library for them")
@pytest.mark.parametrize(
    "seeds", [range(1), pytest.param(range(10), marks=pytest.mark.long)], ids=["1", "10"]
)
def test_the_sanitizers_find_nothing(watch, seeds):
    for preloads in SANITIZED:
        # libunwind takes a lock at a thread's very end, when ThreadSanitizer has already let go of it.
        prefix = ["env", f"LD_PRELOAD={preloads}:{PROGRAMS / 'libhide_library.so'}", "TEST_HIDDEN=libunwind"]
        prefix += ["ASAN_OPTIONS=detect_leaks=0", "TSAN_OPTIONS=halt_on_error=1"]
        for seed in seeds:
            check_schedule(watch, seed, prefix)
