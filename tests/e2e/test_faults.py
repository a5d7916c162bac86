"""Device faults, exceptions, stalls, and the closing lines that name the first of them."""

import pytest
from harness import PROGRAMS, PYTHON, needs_pytorch, place, tagged

# A busy machine can hold a healthy program up for that long, so these tests are serial.
STALL = ("--stall-seconds", "1")


def candidates(fault):
    return [place(launch["site"]) for stream in fault["candidates"] for launch in stream["launches"]]


def test_the_suspects_of_a_fault_are_the_launches_that_did_not_finish(scenario):
    run = scenario("failures", "illegal_address")
    fault = run.event("device_fault")
    assert (fault["error"], fault["kernel"], fault["certain"]) == (
        "CUDA_ERROR_ILLEGAL_ADDRESS",
        "store_at",
        False,
    )
    assert candidates(fault) == [
        tagged("failures.cu", "illegal_address"),
        tagged("failures.cu", "after_the_fault"),
    ]
    assert place(fault["surfaced"]["site"]) == tagged("failures.cu", "surfaced")
    assert (run.status, run.stdout) == (1, "start\nerror 700, then 700\n")


def test_under_sync_the_one_launch_is_certain(scenario):
    fault = scenario("failures", "illegal_address", "--sync").event("device_fault")
    assert (fault["certain"], place(fault["site"])) == (True, tagged("failures.cu", "illegal_address"))


def test_a_fault_that_the_program_never_asks_about_is_found_at_exit(scenario):
    run = scenario("failures", "assertion_never_asked_about")
    fault = run.event("device_fault")
    assert (run.status, fault["error"]) == (0, "CUDA_ERROR_ASSERT")
    assert place(fault["site"]) == tagged("failures.cu", "assertion_never_asked_about")


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--sync",)], ids=["plain", "sync"])
def test_pytorchs_device_assert_is_traced_to_the_lookup(script, options):
    run = script("torch_failures.py", "index_out_of_range", *options)
    fault = run.event("device_fault")
    assert place(fault["site"]) == tagged("torch_failures.py", "index_out_of_range")
    assert fault["certain"] or not options
    assert (run.status, run.event("first_cause")["cause"]) == (1, "device_fault")


def test_only_exceptions_about_the_gpu_are_reported_and_all_are_caught(scenario):
    run = scenario("failures", "throws")
    thrown = run.event("exception")
    assert (thrown["type"], place(thrown["site"])) == ("PoolError", tagged("failures.cu", "throws"))
    assert "nanwatch: PoolError was thrown: Malloc for kernel output failed" in run.stderr
    assert (run.status, run.stdout) == (0, "start\ncaught 1\nend\n")


@pytest.mark.slow
def test_a_throw_on_a_worker_shows_the_main_threads_line(script):
    run = script("torch_failures.py", "worker_throws", arguments=[PROGRAMS / "libworker_throws.so"])
    thrown = run.event("exception")
    assert place(thrown["site"]) == tagged("worker_throws.cpp", "worker_throws")
    assert place(thrown["main_thread"]) == tagged("torch_failures.py", "meanwhile")
    assert "Python's main thread at that moment" in run.stderr
    assert run.event("first_cause")["cause"] == "exception"


@pytest.mark.serial
def test_a_stall_on_the_host_is_reported_once_with_the_odd_batch(scenario):
    run = scenario("failures", "starved", *STALL)
    stall = run.event("stall")
    assert (run.status, stall["kind"]) == (0, "nothing_issued")
    assert place(stall["last_launch"]["site"]) == tagged("failures.cu", "last_kernel")
    assert [upload["bytes"] for upload in stall["uploads"]] == [16, 16, 12]
    assert (
        "{}:{} uploaded 12 bytes in step 0, after 16 bytes 4 times".format(*tagged("failures.cu", "batch"))
        in run.stderr
    )


@pytest.mark.serial
def test_a_stall_on_the_device_names_what_is_waiting(scenario):
    stall = scenario("failures", "stuck", *STALL).event("stall")
    assert stall["kind"] == "nothing_finished"
    assert place(stall["unfinished"][0]["launches"][0]["site"]) == tagged("failures.cu", "stuck")


@pytest.mark.serial
@pytest.mark.parametrize("name", ["steady_to_the_end", "idle_from_the_start"])
def test_an_odd_batch_or_an_idle_process_alone_is_not_news(scenario, name):
    scenario("failures", name, *STALL).assert_quiet()


@pytest.mark.serial
@pytest.mark.slow
def test_a_dead_data_queue_shows_as_a_stall_and_as_the_first_cause(script):
    run = script("torch_failures.py", "dead_queue", *STALL)
    stall = run.event("stall")
    assert stall["kind"] == "nothing_issued"
    assert place(stall["threads"][0]["site"]) == tagged("torch_failures.py", "waiting")
    assert [(upload["bytes"], place(upload["site"])) for upload in stall["uploads"]][-1] == (
        24,
        tagged("torch_failures.py", "upload"),
    )
    first = run.event("first_cause")
    assert (first["headline"], place(first["site"])) == (
        "a thread died of ValueError: the batch has another shape",
        tagged("torch_failures.py", "producer"),
    )


@pytest.mark.serial
@pytest.mark.slow
@needs_pytorch
def test_a_prompt_that_waits_for_its_user_is_not_nagged(watch):
    typed = "import torch\nx = [torch.ones(2).cuda().sum().item() for _ in range(5)]\nprint('ran')"
    run = watch(["sh", "-c", '(echo "$1"; sleep 8) | "$0" -iq', PYTHON, typed], *STALL)
    assert (run.stdout, run.events("stall")) == ("ran\n", [])


@pytest.mark.slow
def test_the_closing_lines_dig_up_an_error_that_a_destructor_buried(script):
    run = script("torch_failures.py", "buried", env={"HOROVOD_RANK": "3"})
    closing = run.stderr.rpartition("has no attribute 'device'\n")[2]
    assert closing.startswith(
        "nanwatch: the process ended with status 1 (rank 3). The first thing that went wrong:"
    )
    assert "an unhandled KeyError: 'no such layer'" in closing
    assert "{}:{}".format(*tagged("torch_failures.py", "buried")) in closing
    assert run.summary["peak_host_bytes"] > 100 << 20 and run.summary["peak_device_bytes"] == 2 << 20
    assert "on the host, 2.0 MiB on the GPU" in closing
