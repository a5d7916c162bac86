"""Scans are captured with the work, and graphs behave as they do without them."""

import pytest
from harness import GO_ON, place, tagged

UNWATCHED = {"NANWATCH_ENABLE": "0"}


@pytest.mark.parametrize("name, clean_replays", [("third_replay", 2), ("updated", 1), ("as_a_child", 0)])
def test_a_replay_is_blamed_on_the_line_that_captured_the_kernel(scenario, name, clean_replays):
    run = scenario("graphs", name)
    assert place(run.origin["site"]) == tagged("graphs.cu", "captured")
    assert len(run.stdout.splitlines()) == 1 + clean_replays


@pytest.mark.parametrize(
    "name",
    [
        "third_replay",
        "updated",
        "updated_with_other_sizes",
        "inspected",
        "last_node_edited",
        "node_by_node",
        "freed_between_replays",
    ],
)
def test_the_program_sees_what_it_sees_unwatched(scenario, name):
    unwatched = scenario("graphs", name, env=UNWATCHED)
    watched = scenario("graphs", name, *GO_ON)
    assert unwatched.stdout.endswith("end\n"), unwatched.stderr
    assert (watched.status, watched.stdout) == (0, unwatched.stdout), watched.stderr


@pytest.mark.parametrize(
    "name, why", [("node_by_node", "built node by node"), ("last_node_edited", "edited after its capture")]
)
def test_what_a_graph_hides_is_counted_as_unchecked(scenario, name, why):
    run = scenario("graphs", name)
    assert run.summary["launches"] == 2
    assert run.summary["unchecked"] == (2 if name == "node_by_node" else 1)
    assert why in run.stderr
