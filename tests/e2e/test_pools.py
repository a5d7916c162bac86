"""nanwatch takes its device memory before a pool can, and little else until there is work."""

import pytest
from harness import needs_simulator, place, tagged

# These fill the device, which on hardware other tests share.
pytestmark = needs_simulator
SMALL_DEVICE = {"SIMGPU_MEMORY": "24M"}


@pytest.mark.parametrize(
    "name", ["takes_what_is_free", "takes_what_fits", "takes_what_fits_in_stream_order", "maps_what_fits"]
)
def test_a_pool_that_takes_everything_is_watched(scenario, name):
    assert place(scenario("pools", name, env=SMALL_DEVICE).origin["site"]) == tagged("pools.cu", "born")


def test_a_query_costs_our_memory_and_no_thread(scenario):
    bare = scenario("pools", "only_asks", env={"NANWATCH_ENABLE": "0"})
    watched = scenario("pools", "only_asks")
    assert 0 < int(bare.stdout.split()[1]) - int(watched.stdout.split()[1]) <= 16 << 20
    assert "thread pools" in watched.stdout and "thread nanwatch" not in watched.stdout
    assert watched.stderr == "" and not watched.logs.exists()


def test_a_full_device_that_is_only_asked_gets_no_warning(scenario):
    run = scenario("pools", "only_asks", env={**SMALL_DEVICE, "SIMGPU_MEMORY_TAKEN": "20M"})
    assert (run.status, run.stdout.split()[1], run.stderr) == (0, str(4 << 20), "")


def test_a_full_device_that_is_used_gets_one(scenario):
    run = scenario("pools", "takes_what_is_free", env={**SMALL_DEVICE, "SIMGPU_MEMORY_TAKEN": "20M"})
    assert (run.status, run.summary["unchecked"]) == (0, 1)
    assert run.stderr.count("nothing on gpu:0 will be checked") == 1
