"""No false all-clear, and no confident wrong blame."""

import pytest
from harness import STOPPED, needs_simulator, place, tagged

ON_BIRTH = ("--stop-on", "birth")


@pytest.mark.parametrize(
    "name, tag, kernel",
    [
        ("through_a_table", "through_table", "root_through_table"),
        ("through_a_table_over_a_checked_result", "through_table", "root_through_table"),
        ("through_a_table_and_straight_to_the_host", "straight", "root_through_table"),
        ("as_integers", "as_integers", "raise_exponent"),
    ],
)
def test_a_nan_after_an_unchecked_launch_is_of_unknown_origin_and_escapes(scenario, name, tag, kernel):
    run = scenario("unchecked", name)
    assert (run.origin["cause"], run.origin["kernel"]) == ("unknown", kernel)
    assert place(run.origin["site"]) == tagged("unchecked.cu", tag)
    assert "went unchecked" in run.stderr


def test_an_unchecked_launch_is_not_blamed_for_a_missing_value(scenario):
    run = scenario("unchecked", "beside_a_missing_value")
    assert (run.status, run.summary["unchecked"]) == (0, 1)
    assert [birth["cause"] for birth in run.events("birth")] == ["input"]


def test_a_stop_lists_what_went_unchecked(scenario):
    run = scenario("unchecked", "before_a_fault_elsewhere")
    assert (run.origin["cause"], place(run.origin["site"])) == (
        "computed",
        tagged("unchecked.cu", "elsewhere"),
    )
    assert "1 of 2 launches went unchecked" in run.stderr and "root_through_table" in run.stderr


@pytest.mark.slow
def test_the_programs_names_leave_room_for_those_of_kernels(scenario):
    run = scenario("unchecked", "after_many_names")
    assert (run.origin["kernel"], place(run.origin["site"])) == (
        "root",
        tagged("unchecked.cu", "after_many_names"),
    )
    assert run.summary["limits_reached"] == ["range_names"]
    assert run.stderr.count("the table of range names is full") == 1


@pytest.mark.slow
def test_graphs_get_room_for_their_scans(scenario):
    run = scenario("unchecked", "after_many_graphs")
    assert run.summary["limits_reached"] == []
    assert (run.origin["cause"], place(run.origin["site"])) == (
        "computed",
        tagged("unchecked.cu", "after_many_graphs"),
    )


@needs_simulator
@pytest.mark.slow
def test_graphs_that_use_up_their_scans_say_so(scenario):
    run = scenario("unchecked", "after_many_graphs_in_full_memory", env={"SIMGPU_MEMORY": "256M"})
    assert run.summary["limits_reached"] == ["captured_scans"]
    assert run.stderr.count("the table of scans in CUDA graphs is full") == 1
    assert (run.origin["cause"], place(run.origin["site"])) == (
        "unknown",
        tagged("unchecked.cu", "after_many_graphs"),
    )


@pytest.mark.slow
@pytest.mark.parametrize("option, status", [("--check", STOPPED), ("--skip", 0)])
@pytest.mark.parametrize("name", ["aten::linear", "the last step"])
def test_names_still_match_after_many_ranges(script, option, status, name):
    run = script("torch_claims.py", "numbers_its_ranges", "--devices", "cpu", option, name, *ON_BIRTH)
    assert (run.status, run.summary["limits_reached"]) == (status, ["range_names"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "way, tag",
    [("host", "upwards"), ("softmax", "upwards"), ("downwards", "downwards"), ("pointwise", "pointwise")],
)
def test_a_mask_does_not_account_for_an_overflow(script, way, tag):
    run = script("torch_claims.py", "overflows_beside_a_mask", arguments=[way])
    assert (run.origin["cause"], place(run.origin["site"])) == ("computed", tagged("torch_claims.py", tag))


@pytest.mark.slow
def test_a_mask_still_accounts_for_what_it_can_become(script):
    script("torch_claims.py", "uses_masks_in_many_ways", *ON_BIRTH).assert_quiet()


@pytest.mark.slow
def test_a_write_through_an_integer_view_is_not_checked(script):
    run = script("torch_claims.py", "writes_through_an_integer_view")
    assert (run.origin["cause"], place(run.origin["site"])) == (
        "unknown",
        tagged("torch_claims.py", "integer_view"),
    )
    assert "it writes floats through an integer view" in run.stderr


@pytest.mark.slow
def test_a_format_that_has_no_scan_is_not_checked(script):
    run = script("torch_claims.py", "writes_a_format_that_has_no_scan")
    assert (run.status, run.summary["unchecked"]) == (0, 1)
    assert "a floating-point format that cannot be scanned" in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("op", ["addmm", "baddbmm"])
def test_a_batched_scan_is_not_overtaken(script, op):
    run = script("torch_claims.py", "accumulates_onto_its_bias", arguments=[op])
    assert run.origin["op"] == f"aten::{op}"
    assert [birth["op"] for birth in run.events("birth")] == [f"aten::{op}"]
