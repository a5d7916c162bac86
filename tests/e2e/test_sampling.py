"""--every N: all of each Nth step, the points of escape between, and everything once something is seen."""

import pytest
from harness import STOPPED, place, tagged

pytestmark = pytest.mark.slow


def sampled(script, *arguments):
    return script("torch_process.py", "sampled", "--every", "5", arguments=arguments)


def test_a_healthy_run_checks_a_fraction_and_says_so(script):
    run = sampled(script, "99")
    assert (run.status, run.events("finding"), run.events("warning")) == (0, [], [])
    assert 0.2 < run.summary["checked"] / run.summary["launches"] < 0.5
    assert "between the steps of --every" in run.stderr


def test_a_fault_in_a_checked_step_has_its_line(script):
    origin = sampled(script, "5").origin
    assert (place(origin["site"]), origin["step"]) == (tagged("torch_process.py", "sampled"), 5)


def test_a_fault_between_is_looked_back_at(script):
    run = sampled(script, "7")
    assert (place(run.origin["site"]), run.origin["step"]) == (tagged("torch_process.py", "sampled"), 7)
    assert (run.finding["escape"]["rule"], run.finding["escape"]["step"]) == ("state", 7)
    assert "most likely in aten::div, in SqrtBackward0" in run.stderr
    assert run.origin["seen_in"] and run.origin["other_suspects"]
    assert "--steps 6- without --every" in run.stderr


def test_a_sighting_turns_everything_on(script):
    origin = sampled(script, "6", "scaled").origin
    assert (place(origin["site"]), origin["step"]) == (tagged("torch_process.py", "sampled"), 8)


def test_a_computed_nan_that_is_served_between_samples_stops_the_run(script):
    run = script("torch_process.py", "served", "--every", "5")
    assert (run.status, run.finding["escape"]["rule"], run.origin["step"]) == (STOPPED, "host", 3)
    assert (place(run.origin["site"]), run.origin["op"]) == (
        tagged("torch_process.py", "served"),
        "aten::log",
    )
