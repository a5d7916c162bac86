"""Outputs that must be finite are not scanned, and no finding is lost or moved by that."""

import pytest
from harness import GO_ON, place, tagged

pytestmark = pytest.mark.slow
PROGRAM = "torch_thinning.py"
THINNED, WHOLE = ("--scan-up-to", "0"), ("--scan-up-to", "all")


def births(run):
    fields = ("op", "cause", "likely_cause", "num_nan", "num_inf", "first_bad")
    return [(place(birth["site"]), *map(birth.get, fields)) for birth in run.events("birth")]


@pytest.mark.time_limit(150)
@pytest.mark.parametrize("waits", ["0", "1"], ids=["results_to_come", "results_known"])
def test_hostile_values_give_the_same_births(script, waits):
    thinned, whole = (script(PROGRAM, "hostile", *GO_ON, *way, arguments=[waits]) for way in (THINNED, WHOLE))
    assert thinned.status == whole.status == 0, thinned.stderr
    assert len(births(whole)) > 200 and births(thinned) == births(whole)
    assert thinned.summary["unchecked"] == whole.summary["inferred"] == 0
    assert thinned.summary["inferred"] > 100


def test_an_overflow_in_an_operator_that_was_never_scanned_before_has_its_line(script):
    run = script(PROGRAM, "late_overflow", *THINNED)
    assert (place(run.origin["site"]), run.origin["step"]) == (tagged(PROGRAM, "squares"), 3)
    assert run.origin["num_inf"] == 1 and run.origin["inputs"][0]["max"] == pytest.approx(1e30)
    assert run.summary["inferred"] > 0


def test_the_zeros_of_a_mask_stay_excused(script):
    run = script(PROGRAM, "log_of_masked_zeros", *THINNED)
    run.assert_all_checked_and_clean()
    assert run.summary["inferred"] > 0


@pytest.mark.parametrize("use", ["index_copy", "index_put", "slice"])
def test_a_row_costs_the_same_in_a_larger_cache_and_is_still_traced(script, use):
    small, large = (script(PROGRAM, "rows", arguments=[use, count]) for count in (100, 1000))
    large.assert_all_checked_and_clean()
    if use == "slice":
        faulty = script(PROGRAM, "rows", arguments=[use, 100, 0])
        assert place(faulty.origin["site"]) == tagged(PROGRAM, "row")
    assert large.summary["scanned_bytes"] <= 1.2 * small.summary["scanned_bytes"]


def test_a_bad_row_is_remembered_when_the_good_ones_are_joined(script):
    run = script(PROGRAM, "row_by_row", arguments=[9000])
    assert run.stdout == f"{4.0 * (9000 - 78)}\n"
    assert place(run.origin["site"]) == tagged(PROGRAM, "one_row")
