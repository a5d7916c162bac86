"""The Python API, --raise and --save-inputs, and a long healthy run."""

import pytest
from harness import GO_ON, STOPPED, place, tagged

pytestmark = pytest.mark.slow


def test_what_is_made_during_a_pause_is_excused(script):
    run = script("torch_api.py", "paused")
    assert (run.status, run.stdout) == (0, "nan True\nok\n")


def test_marked_steps_count_for_the_window(script):
    assert script("torch_api.py", "stepped", "--steps", "1-").origin["step"] == 2


def test_a_check_counts_and_blames_the_birth(script):
    assert script("torch_api.py", "checked", *GO_ON).stdout == "0 2\nok\n"
    run = script("torch_api.py", "checked")
    assert place(run.origin["site"]) == tagged("torch_api.py", "checked")
    assert (run.finding["escape"]["rule"], run.finding["escape"]["op"]) == ("check", "second")


def test_a_stop_can_be_caught_again_and_again(script):
    run = script("torch_api.py", "raises", "--raise")
    *errors, result, end = run.stdout.splitlines()
    assert (run.status, result, end) == (0, "2.0", "ok")
    assert len(errors) == 2
    assert all("{}:{}".format(*tagged("torch_api.py", "raises")) in error for error in errors)


def test_the_guilty_operators_inputs_are_saved_as_they_were(script, tmp_path):
    run = script("torch_api.py", "saves", "--save-inputs", tmp_path / "inputs")
    assert run.status == STOPPED
    assert [path in run.stderr for path in run.finding["saved_inputs"]] == [True, True]
    assert script("torch_api.py", "loads", arguments=[tmp_path / "inputs"]).stdout.splitlines() == [
        "0_self.npy [[1.0, 3.0, 5.0], [0.0, 4.0, 6.0]]",
        "1_other.npy [[2.0], [0.0]]",
        "ok",
    ]


@pytest.mark.parametrize("operators", [60_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_memory_stays_flat_while_masks_are_made(script, operators, record_property):
    run = script("torch_api.py", "makes_masks", arguments=[operators])
    run.assert_quiet()
    growth = int(run.stdout.split()[0])
    record_property("figure", f"{growth} bytes more after {run.summary['launches']} launches")
    assert run.summary["launches"] >= operators
    # The ring of results is touched bit by bit, and has 2.5 MiB.
    assert growth < 4 << 20
