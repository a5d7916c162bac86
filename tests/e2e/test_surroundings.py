"""What works unwatched works watched, and our scans never fault it."""

import subprocess

import pytest
from harness import NANWATCH, PROGRAMS, SIMULATED, STOPPED, needs_simulator, place, tagged

HEALTH = pytest.mark.parametrize("health, status", [("healthy", 0), ("faulty", STOPPED)])


@HEALTH
@pytest.mark.parametrize("name, redirection", [("is_given_no_stderr", "2>&-"), ("closes_stderr", "")])
def test_a_data_file_that_has_taken_stderrs_place_is_left_alone(
    watch, tmp_path, name, redirection, health, status
):
    run = watch(
        ["sh", "-c", f'exec "$@" {redirection}', "sh", PROGRAMS / "surroundings", name, health], cwd=tmp_path
    )
    assert (run.status, run.summary["checked"]) == (status, 1)
    assert (tmp_path / "data").read_text() == "1,2,3\n"


def test_a_stderr_that_is_redirected_on_purpose_gets_the_report(scenario, tmp_path):
    assert scenario("surroundings", "redirects_stderr", cwd=tmp_path).status == STOPPED
    assert "reached the host" in (tmp_path / "errors").read_text()


@HEALTH
@pytest.mark.parametrize("name", ["on_a_small_thread", "on_a_small_fiber"])
def test_a_small_stack_is_enough(watch, name, health, status):
    run = watch([PROGRAMS / "surroundings", name, health])
    assert (run.status, run.summary["checked"]) == (status, 1)
    if health == "faulty":
        assert place(run.origin["site"]) == tagged("surroundings.cu", "compute")


@pytest.mark.slow
def test_exit_in_a_signal_handler_keeps_its_status(watch):
    for microseconds in range(500, 5000, 150):
        assert watch([PROGRAMS / "signal_exit", microseconds]).status == 7


@pytest.mark.slow
@pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")
def test_a_stderr_that_nobody_reads_holds_nothing_up():
    options = ["--simulate"] * SIMULATED + ["--mode", "CHECK_ALL", "--stop-on", "any"]
    command = [NANWATCH, "run", *options, PROGRAMS / "life", "flood_of_nans", "2000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            assert process.wait(300) == 0
        finally:
            process.kill()
        assert len(process.stderr.read()) > 16 << 10


def test_a_neighbour_can_be_unmapped_during_a_launch(scenario):
    run = scenario("races", "unmaps_a_neighbour_during_a_launch")
    assert (run.status, run.stdout) == (0, "start\nunmap 0\nend\n")


@needs_simulator
def test_a_child_does_not_share_the_pages_of_the_ring(scenario):
    assert scenario("races", "counts_mappings_kept_from_children").stdout == "start\n1\nend\n"


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_an_operator_may_reallocate_its_arguments(script, device):
    run = script("torch_claims.py", "reallocates_its_arguments", "--devices", "gpu,cpu", arguments=[device])
    run.assert_all_checked_and_clean()


@pytest.mark.slow
def test_a_graph_can_be_updated_on_a_thread_that_has_run_pytorch(script):
    run = script("torch_claims.py", "updates_a_graph_of_its_own", arguments=[PROGRAMS / "extension.so"])
    assert (run.status, run.stdout) == (0, "0\nok\n")


@pytest.mark.slow
def test_memory_that_resize_adds_is_unwritten(script):
    run = script("torch_claims.py", "grows_into_stale_memory")
    assert (run.status, run.stdout) == (0, "8.0\nok\n")
    assert [birth for birth in run.events("birth") if birth["cause"] == "computed"] == []


@pytest.mark.slow
@pytest.mark.parametrize("use", ["guarded", "unguarded"])
def test_an_exception_is_reported_only_if_it_ends_the_program(script, use):
    no_device = {"CUDA_VISIBLE_DEVICES": ""}
    run = script(
        "torch_claims.py", "probes_for_a_gpu", "--devices", "gpu,cpu", arguments=[use], env=no_device
    )
    assert run.stdout.startswith("no GPU\n")
    if use == "guarded":
        run.assert_quiet()
    else:
        assert run.status == 1 and "was thrown" in run.stderr
