"""A clean replay is not judged node by node. Any other gives the same report as eager work."""

import pytest
from harness import place, tagged

pytestmark = pytest.mark.slow
PROGRAM = "torch_graphs.py"
EVERY = ("--every", "100")
SAMPLING = pytest.mark.parametrize("options", [(), EVERY], ids=["sampled", "between_samples"])


def assert_is_born_at(run, tag):
    assert place(run.origin["site"]) == tagged(PROGRAM, tag), run.stderr


@pytest.mark.parametrize("name", ["training", "decoding"])
def test_healthy_replays_with_masks_are_all_checked(script, name):
    run = script(PROGRAM, name)
    run.assert_quiet()
    softmax = next(each for each in run.summary["operators"] if each["op"] == "aten::_softmax")
    assert softmax["calls"] == 11


@pytest.mark.parametrize("name", ["training", "decoding"])
def test_every_applies_to_replays(script, name):
    run = script(PROGRAM, name, *EVERY)
    assert (run.status, run.events("finding"), run.events("warning")) == (0, [], [])
    assert run.summary["outside_window"] > run.summary["launches"] / 2


@SAMPLING
@pytest.mark.parametrize("fault, rule", [("forward", "loss"), ("backward", "state"), ("upload", "loss")])
def test_a_fault_in_a_later_replay_has_its_line_and_step(script, fault, rule, options):
    run = script(PROGRAM, "training", *options, arguments=[fault])
    assert_is_born_at(run, fault)
    assert (run.origin["step"], run.finding["escape"]["rule"]) == (7, rule)


def test_a_report_has_the_statistics_that_clean_replays_keep_to_themselves(script):
    (operand,) = script(PROGRAM, "training", arguments=["forward"]).origin["inputs"]
    assert -2 <= operand["min"] <= operand["max"] < -1


@SAMPLING
@pytest.mark.parametrize("fault", ["key", "weight"])
def test_a_fault_is_followed_through_a_cache_and_from_a_weight(script, fault, options):
    run = script(PROGRAM, "decoding", *options, arguments=[fault])
    assert_is_born_at(run, fault)
    assert run.stdout == "True\n" * 7


def test_neither_a_cache_nor_a_weight_is_scanned_in_the_graph(script):
    # With no wait, the first mask would raise the alarm for a gated scan before the capture.
    small, large = (script(PROGRAM, "decoding", "--sync", arguments=["", length]) for length in (128, 1280))
    assert large.summary["scanned_bytes"] <= 1.2 * small.summary["scanned_bytes"]


def test_a_fault_is_followed_from_one_graph_to_another(script):
    run = script(PROGRAM, "chained", arguments=["left"])
    assert_is_born_at(run, "first")
    assert len(run.stdout.splitlines()) == 5
    mended = script(PROGRAM, "chained", arguments=["mended"])
    assert (mended.status, mended.events("finding")) == (0, [])


def test_a_rule_applies_to_an_input_that_no_output_shows(script):
    run = script(PROGRAM, "only_decides")
    assert_is_born_at(run, "scores")
    assert (run.finding["escape"]["rule"], run.stdout) == ("decision", "2\n" * 4)


def test_a_graph_that_is_destroyed_while_it_runs_is_still_judged(script):
    assert_is_born_at(script(PROGRAM, "destroyed_while_running"), "destroyed")


@pytest.mark.long
@pytest.mark.time_limit(200)
def test_there_is_room_for_200_000_captured_kernels(script, record_property):
    run = script(PROGRAM, "many", arguments=[100, 2000])
    record_property("figure", f"{run.summary['peak_host_bytes'] >> 20} MiB on the host")
    assert_is_born_at(run, "last")
    assert run.summary["limits_reached"] == []


@pytest.mark.parametrize("where, unchecked", [("reused", 0), ("viewed", 2)])
def test_integers_in_a_block_that_was_freed_are_no_gap(script, where, unchecked):
    run = script(PROGRAM, "integers", arguments=[where])
    assert (run.status, run.summary["unchecked"]) == (0, unchecked), run.stderr
