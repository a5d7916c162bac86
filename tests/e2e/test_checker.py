"""The seven fields of Paddle's checker, its four modes, and the oracles from its documents and tests."""

import pytest
from harness import GO_ON, STOPPED, TESTS, fields_of, line_of, place, tagged


def picked(line, *keys):
    return [fields_of(line)[key] for key in keys]


def test_one_over_zero_gives_paddles_documented_figures(scenario):
    (line,) = scenario("checker", "reciprocal_of_zeros").worker_lines
    assert "op=divide" in line
    assert "numel=40, num_nan=0, num_inf=4, num_zero=0, max=inf, min=2.000000e+00, mean=inf" in line


def test_counts_for_a_logarithm_equal_the_hosts(scenario):
    run = scenario("checker", "log_of_mixed_signs", *GO_ON)
    assert run.status == 0
    (line,) = run.worker_lines
    assert f"numel=1024, {run.stdout.splitlines()[1]}," in line


def test_check_all_logs_every_output(scenario):
    run = scenario("checker", "sums", "--mode", "CHECK_ALL")
    assert run.status == 0
    assert [picked(line, "dtype") for line in run.worker_lines] == [["fp32"], ["fp16"]]
    for line in run.worker_lines:
        assert line.startswith("[PRECISION] in [device=gpu:0, op=add")
        assert line.endswith("numel=4, num_zero=1, max=8.000000e+00, min=0.000000e+00, mean=4.250000e+00")
    assert run.stderr.splitlines()[:-1] == run.worker_lines


def test_the_overflow_mode_logs_what_would_not_fit_in_fp16(scenario):
    run = scenario("checker", "beyond_half_range", "--mode", "2")
    assert [picked(line, "min", "max") for line in run.worker_lines] == [
        ["2.000000e+00", "1.000000e+05"],
        ["2.000000e-09", "2.000000e+00"],
    ]


def test_going_on_prints_a_site_once_and_logs_every_time(scenario):
    run = scenario("checker", "five_steps", *GO_ON)
    assert run.status == 0
    assert run.stdout == scenario("checker", "five_steps", env={"NANWATCH_ENABLE": "0"}).stdout
    assert run.stderr.count("[PRECISION] [ERROR]") == run.stderr.count("reached the host") == 1
    assert len(run.events("birth")) == len(run.events("finding")) == 1
    assert len(run.worker_lines) == 5


@pytest.mark.parametrize(
    "name, marker", [("five_steps", ["--step-marker", "update"]), ("five_marked_steps", [])]
)
def test_only_steps_in_the_window_are_checked(scenario, name, marker):
    run = scenario("checker", name, *GO_ON, *marker, "--steps", "0,2", "--check", "pow_gradient")
    assert [picked(line, "op", "num_nan") for line in run.worker_lines] == [["pow_gradient", "1"]] * 3
    assert [run.summary[key] for key in ("steps", "launches", "checked")] == [5, 15, 9]
    assert "outside --steps" in run.stderr


def test_a_window_that_starts_late_finds_a_nan_that_was_there_before(scenario):
    run = scenario("checker", "five_marked_steps", "--steps", "[3, 4]")
    assert run.origin["step"] == 3
    assert place(run.origin["site"]) == tagged("checker.cu", "train")
    assert run.stdout.endswith("step 3\n")


@pytest.mark.parametrize(
    "options, stops",
    [
        (["--check", "root"], True),
        (["--check", "ro*"], True),
        (["--check", "twice"], False),
        (["--skip", "twice"], True),
        (["--skip", "root"], False),
        (["--check", "root", "--skip", "root"], False),
        (["--skip", "root", "--stop-on", "any"], False),
    ],
)
def test_what_a_kernel_that_is_left_out_creates_is_excused(scenario, options, stops):
    run = scenario("outputs", "passed_on", *options)
    if stops:
        assert run.origin["kernel"] == "root"
    else:
        run.assert_quiet()


def test_a_name_that_never_matched_is_reported(scenario):
    run = scenario("outputs", "passed_on", "--check", "rooot")
    assert run.status == 0
    assert "'rooot' in --check" in run.stderr


def test_stack_height_sets_how_much_of_the_stack_is_shown(scenario):
    site, caller = (
        f"checker.cu:{line_of(TESTS / 'programs/checker.cu', tag)} " for tag in ("innermost", "caller")
    )
    none, trimmed, full = (scenario("checker", "nested_calls", "--stack-height", n) for n in ("0", "1", "40"))
    assert none.status == trimmed.status == full.status == STOPPED
    assert "checker.cu" not in none.stderr and none.origin["site"] is None
    assert site in trimmed.stderr and caller in trimmed.stderr and "libc.so" not in trimmed.stderr
    assert caller in full.stderr and len(full.stderr) > len(trimmed.stderr)


def test_disabled_it_does_nothing(scenario):
    run = scenario("outputs", "passed_on", env={"NANWATCH_ENABLE": "off"})
    assert (run.status, run.stderr) == (0, "")
    assert "nan" in run.stdout
    assert not run.logs.exists()


def test_each_rank_has_its_own_worker_file(scenario):
    run = scenario("outputs", "passed_on", env={"RANK": "3", "WORLD_SIZE": "4"})
    assert (run.finding["rank"], run.finding["schema"]) == (3, 1)
    assert "num_nan=1" in (run.logs / "rank.3" / "worker_gpu.0").read_text()
    assert "(rank 3)" in run.stderr


def test_with_sync_the_stop_is_inside_the_guilty_launch(scenario):
    assert scenario("paths", "never_waited_for", "--stop-on", "birth").stdout == "start\nend\n"
    run = scenario("paths", "never_waited_for", "--stop-on", "birth", "--sync")
    assert (run.status, run.stdout) == (STOPPED, "start\n")


def test_what_is_made_during_a_pause_is_excused(scenario):
    run = scenario("checker", "paused")
    assert run.stdout == "start\nexcused\n"
    assert place(run.origin["site"]) == tagged("checker.cu", "paused")


def test_the_program_can_ask_about_a_buffer(scenario):
    assert scenario("checker", "asks", *GO_ON).stdout == "start\n0\n-1\n1\nend\n"
    run = scenario("checker", "asks")
    assert place(run.origin["site"]) == tagged("checker.cu", "asks")
    assert (run.finding["escape"]["rule"], run.finding["escape"]["op"]) == ("check", "out")
