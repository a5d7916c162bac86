"""An allocation that fails is reported at its call, with the figures and the cause."""

import pytest
from harness import SIMULATED, STOPPED, needs_simulator, place, tagged

MIB = 1 << 20
SMALL_DEVICE = {"SIMGPU_MEMORY": "1G"}
# A real driver takes and returns memory of its own between the program's question and ours.
DRIFT = 0 if SIMULATED else 48 * MIB

# They fill the GPU. Only the simulated one is each process's own.
pytestmark = pytest.mark.serial


@pytest.mark.parametrize(
    "name, function",
    [
        ("plain", "cudaMalloc"),
        ("pitched", "cudaMallocPitch"),
        ("stream_ordered", "cudaMallocAsync"),
        ("virtual_memory", "cuMemCreate"),
    ],
)
def test_every_path_is_reported_before_its_call_returns(scenario, name, function):
    run = scenario("failures", name, env=SMALL_DEVICE)
    failure = run.event("alloc_failure")
    assert (failure["function"], place(failure["site"])) == (function, tagged("failures.cu", name))
    assert (failure["bytes"], failure["recovered"]) == (512 * MIB, False)
    assert failure["free_bytes"] == pytest.approx(int(run.stdout.split()[1]), abs=DRIFT)
    assert [place(holder["site"]) for holder in failure["largest"][:2]] == [
        tagged("failures.cu", "largest"),
        tagged("failures.cu", "second_largest"),
    ]
    last_error = 0 if name == "virtual_memory" else 2
    assert (
        0
        <= run.stderr.index("536,870,912 bytes (512.0 MiB) wanted")
        < run.stderr.index(f"returned 2, last error {last_error}")
    )
    assert (run.status, run.event("first_cause")["cause"]) == (1, "alloc_failure")


def test_pinned_memory_is_measured_against_the_hosts(scenario):
    failure = scenario("failures", "pinned").event("alloc_failure")
    assert place(failure["site"]) == tagged("failures.cu", "pinned")
    assert (failure["memory"], failure["cause"]) == ("pinned", "too_large")
    assert 0 < failure["free_bytes"] < failure["total_bytes"] < failure["bytes"] == 1 << 50


@needs_simulator
def test_another_process_is_named_as_the_cause(scenario):
    run = scenario("failures", "beside_another_process", env={"SIMGPU_MEMORY_TAKEN": "6G"})
    assert run.event("alloc_failure")["cause"] == "other_process"
    assert "another process, most likely: 6.0 GiB" in run.stderr


def test_retries_are_marked_and_do_not_flood(scenario):
    run = scenario("failures", "shrinks_until_it_fits", env=SMALL_DEVICE)
    assert run.status == 0
    assert len(run.events("alloc_failure")) == len(run.events("alloc_recovered")) == 1000
    assert len(run.stderr.splitlines()) < 40
    assert "recovered" in run.stderr and run.events("first_cause") == []


def test_it_can_stop_at_the_call(scenario):
    run = scenario("failures", "plain", "--on-oom", "stop", env=SMALL_DEVICE)
    assert run.status == STOPPED
    assert "wanted" in run.stderr and "returned" not in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("allocator", ["", "expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorch_is_reported_at_the_operator(script, allocator):
    run = script("torch_failures.py", "padded", env={**SMALL_DEVICE, "PYTORCH_ALLOC_CONF": allocator})
    failure = run.event("alloc_failure")
    assert (failure["op"], place(failure["site"])) == ("aten::pad", tagged("torch_failures.py", "padded"))
    assert failure["bytes"] == 512 * MIB > failure["free_bytes"] >= int(run.stdout.split()[0]) - DRIFT
    assert place(failure["largest"][0]["site"]) == tagged("torch_failures.py", "taken")
    assert run.stderr.index("nanwatch: out of memory") < run.stderr.index("torch.OutOfMemoryError")
    assert "was thrown" not in run.stderr.partition("Traceback")[0]
    assert (run.status, run.event("first_cause")["cause"]) == (1, "alloc_failure")


@pytest.mark.slow
@pytest.mark.parametrize("name, cause", [("fragmented", "fragmentation"), ("capped", "limit")])
def test_pytorchs_own_causes_are_told(script, name, cause):
    assert script("torch_failures.py", name, env=SMALL_DEVICE).event("alloc_failure")["cause"] == cause


@pytest.mark.slow
def test_a_failure_that_pytorch_mends_is_brief_and_never_stops(script):
    run = script("torch_failures.py", "cache_is_emptied", "--on-oom", "stop", env=SMALL_DEVICE)
    assert run.status == 0
    assert [failure["recovered"] for failure in run.events("alloc_failure")] == [True] * 9
    assert len(run.stderr.splitlines()) == 4


@pytest.mark.slow
def test_a_program_that_halves_its_batch_has_recovered(script):
    run = script("torch_failures.py", "halves_its_batch", env=SMALL_DEVICE)
    assert run.status == 0
    assert run.stderr.count("\n  call ") == 1
    assert len(run.events("alloc_recovered")) == 1 and run.events("first_cause") == []
