"""A multicast address is never scanned, and other mapped memory still is."""

import pytest
from harness import needs_simulator, place, tagged

pytestmark = needs_simulator
WITH_MULTICAST = {"SIMGPU_MULTICAST": "1", "SIMGPU_DEVICES": "2"}


def test_the_simulated_gpu_faults_at_an_ordinary_load(scenario):
    run = scenario("mappings", "loads_from_multicast", env={**WITH_MULTICAST, "NANWATCH_ENABLE": "0"})
    assert run.status == 1 and "error 700" in run.stderr


@pytest.mark.parametrize("ptx", "10")
@pytest.mark.parametrize(
    "name", ["own_multicast", "imported_multicast", "multicast_after_memory", "multicast_with_a_used_handle"]
)
def test_an_all_reduce_runs_and_counts_as_unchecked(scenario, name, ptx):
    run = scenario("mappings", name, "--ptx", ptx, env=WITH_MULTICAST)
    assert run.status == 0 and run.stdout.endswith("end\n"), run.stderr
    assert (run.summary["launches"], run.summary["unchecked"]) == (1, 1)


def test_imported_memory_is_scanned_only_where_it_cannot_be_multicast(scenario):
    assert place(scenario("mappings", "imported_memory").origin["site"]) == tagged("mappings.cu", "born")
    assert scenario("mappings", "imported_memory", env=WITH_MULTICAST).summary["unchecked"] == 1


def test_the_programs_own_memory_is_scanned_by_any_handle(scenario):
    run = scenario("mappings", "memory_mapped_again", env=WITH_MULTICAST)
    assert place(run.origin["site"]) == tagged("mappings.cu", "born")
