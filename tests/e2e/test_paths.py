"""Every way to launch, allocate and copy leads to the same finding."""

import pytest
from harness import needs_gpu, needs_simulator, place, tagged

builds = pytest.mark.parametrize(
    "program", ["paths", "paths_per_thread", pytest.param("paths_static", marks=needs_gpu)]
)


@builds
@pytest.mark.parametrize(
    "name",
    [
        "launch_by_call",
        "launch_ex",
        "launch_cooperative",
        "launch_with_packed_arguments",
        "other_thread",
        "two_streams",
        "pitched",
        "stream_ordered",
        "own_pool",
        "virtual_memory",
        "managed_and_copied",
        "variables",
        "address_of_a_variable",
        "batched_copies",
        "after_a_device_reset",
    ],
)
def test_the_program_stops_before_it_can_use_the_nan(scenario, program, name):
    run = scenario(program, name)
    assert place(run.origin["site"]) == tagged("paths.cu", name)
    assert (run.origin["num_nan"], run.finding["escape"]["rule"]) == (1, "host")
    assert run.stdout == ("start\nthe first row is clean\n" if name == "pitched" else "start\n")
    assert run.summary["missed_by_wrappers"] == 0


@needs_simulator
@pytest.mark.parametrize("seed", range(8))
def test_the_order_in_which_streams_run_does_not_matter(scenario, seed):
    run = scenario("paths", "two_streams", env={"SIMGPU_SEED": str(seed)})
    assert place(run.origin["site"]) == tagged("paths.cu", "two_streams")


@pytest.mark.parametrize("name", ["managed_and_read_in_place", "managed_variable"])
def test_a_result_left_in_managed_memory_has_reached_the_host(scenario, name):
    assert place(scenario("paths", name).origin["site"]) == tagged("paths.cu", name)


def test_a_nan_that_is_copied_to_a_variable_has_arrived(scenario):
    run = scenario("paths", "nan_sent_to_a_variable")
    (birth,) = run.events("birth")
    assert (run.status, birth["cause"]) == (0, "input")
    assert place(birth["site"]) == tagged("paths.cu", "nan_sent_to_a_variable")


@builds
def test_scans_that_are_pending_at_exit_are_waited_for(scenario, program):
    run = scenario(program, "never_waited_for", "--stop-on", "birth")
    assert place(run.origin["site"]) == tagged("paths.cu", "never_waited_for")


@builds
def test_a_free_never_overtakes_a_scan(scenario, program):
    scenario(program, "freed_at_once").assert_quiet()


def test_a_rejected_launch_keeps_its_error_and_is_not_counted(scenario):
    run = scenario("paths", "rejected_launch")
    assert run.status == 0
    assert run.stdout == "start\nrejected\n1 2 \nend\n"
    assert run.summary["launches"] == 1
    (failure,) = run.events("call_failure")
    assert failure["function"] == "cudaLaunchKernel"
    assert place(failure["site"]) == tagged("paths.cu", "rejected_launch")
