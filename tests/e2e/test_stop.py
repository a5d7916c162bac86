"""A stop costs a program nothing that an exception would not, and its status is 65."""

import os
import sys

import pytest
from harness import PROGRAMS, PYTHON, STOPPED, TESTS, needs_pytorch, place, skip_without, tagged
from pythons import every_python


@pytest.fixture
def stop(watch, tmp_path):
    def run_scenario(name, *options, argument="", python=sys.executable):
        command = [python, TESTS / "programs/python_stops.py", name, PROGRAMS / "libsteps.so", argument]
        return watch(command, *options, cwd=tmp_path)

    return run_scenario


@pytest.fixture
def train(watch, tmp_path):
    if not PYTHON:
        pytest.skip("no CUDA PyTorch: TEST_PYTORCH_PYTHON is not set")
    command = [PYTHON, "-W", "ignore", TESTS / "programs/torch_stops.py"]
    return lambda *arguments, **env: watch([*command, *arguments], cwd=tmp_path, env=env)


@every_python
def test_python_unwinds(stop, python, tmp_path):
    run = stop("unwinds", python=python)
    assert place(run.origin["site"]) == tagged("python_stops.py", "root")
    assert run.stdout == "with\nfinally 2.0\natexit\n"
    assert (tmp_path / "log").read_text() == "buffered"
    assert "Traceback" not in run.stderr and len(run.events("summary")) == 1


def test_a_daemon_worker_does_not_outlive_it(stop):
    # The worker holds the pipes open, so this would not return.
    assert stop("has_a_worker").status == STOPPED


@every_python
def test_a_loop_that_swallows_it_takes_no_further_step(stop, python):
    run = stop("swallows", python=python)
    assert (run.status, run.stdout) == (STOPPED, "atexit\n")


@pytest.mark.parametrize("way", ["return", "exit", "_exit"])
def test_a_program_that_swallows_it_cannot_leave_with_success(stop, way):
    assert stop("swallows_and_leaves", argument=way).status == STOPPED


@every_python
@pytest.mark.parametrize("where", ["hears_in_a_destructor", "hears_in_a_monitor"])
@pytest.mark.parametrize("options, status, output", [((), STOPPED, ""), (("--raise",), 0, "caught\n")])
def test_it_reaches_the_main_line_from(stop, python, where, options, status, output):
    run = stop(where, *options, python=python)
    assert (run.status, run.stdout) == (status, output)


@every_python
@pytest.mark.parametrize("options", [(), ("--raise",)])
def test_a_thread_unwinds_and_so_does_the_one_that_waits_for_it(stop, python, options):
    run = stop("fails_in_a_thread", *options, python=python)
    assert run.status == STOPPED
    assert sorted(run.stdout.splitlines()) == ["main's finally", "thread's finally"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_that_ends_before_it_has_waited_is_stopped(stop, method):
    run = stop("fails_in_a_process", argument=method)
    assert run.stdout == f"worker {STOPPED}\n" and "reached the host" in run.stderr


def test_a_pool_passes_it_on(stop):
    run = stop("fails_in_a_pool")
    assert (run.status, run.stdout) == (STOPPED, "")


@every_python
@pytest.mark.parametrize("change", ["truncate", "rename", "unlink", "rmtree"])
def test_it_comes_before_a_checkpoint_is_touched(stop, python, change, tmp_path):
    run = stop("replaces_a_checkpoint", argument=change, python=python)
    assert (run.status, run.stdout) == (STOPPED, "")
    assert (tmp_path / "checkpoint").read_text() == (tmp_path / "old/checkpoint").read_text() == "good"


@pytest.mark.parametrize("options, status", [((), STOPPED), (("--raise",), 1)])
def test_a_file_that_is_being_saved_is_finished(stop, options, status, tmp_path):
    run = stop("hears_while_saving", *options)
    assert (run.status, run.stdout) == (status, "")
    assert (tmp_path / "checkpoint").read_text() == "begun, ended"


def test_an_open_log_does_not_put_it_off(stop, tmp_path):
    assert stop("keeps_a_log_open").status == STOPPED
    assert (tmp_path / "log").read_text() == "2.0\n"


def test_what_is_overwritten_while_unwinding_is_kept(stop, tmp_path):
    run = stop("saves_as_it_unwinds")
    assert run.status == STOPPED and "checkpoint.before-stop" in run.stderr
    assert [(tmp_path / name).read_text() for name in ("checkpoint", "checkpoint.before-stop")] == [
        "bad",
        "good",
    ]


@pytest.mark.parametrize("kind", ["plain", "daemon"])
def test_another_thread_finishes_its_file(stop, kind, tmp_path):
    assert stop("saves_in_the_background", argument=kind).status == STOPPED
    assert (tmp_path / "checkpoint").read_text() == "part\n" * 20


@pytest.mark.slow
@pytest.mark.parametrize("wait, output", [("lock", "finally\natexit\n"), ("sleep", "atexit\n")])
def test_a_program_that_waits_for_something_else_is_interrupted(stop, wait, output):
    run = stop("never_waits", argument=wait)
    assert (run.status, run.stdout) == (STOPPED, output)


def test_a_caught_error_lets_the_program_go_on(stop):
    run = stop("catches", "--raise")
    assert (run.status, run.stdout) == (0, "caught\n2.0\ncaught\n3.0\n")


def test_an_error_that_is_not_caught_ends_the_program_as_any_other(stop):
    run = stop("fails", "--raise")
    assert (run.status, run.stdout) == (1, "")
    assert "FloatingPointError" in run.stderr


def test_pytest_does_not_hide_the_report(watch, tmp_path):
    (tmp_path / "test_roots.py").write_text(
        f"import ctypes\ngpu = ctypes.CDLL('{PROGRAMS / 'libsteps.so'}')\n"
        + "".join(f"def test_{number}():\n gpu.start_root(-1)\n gpu.fetch()\n" for number in range(5))
    )
    run = watch([sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"], cwd=tmp_path)
    assert run.status == STOPPED
    assert "test_roots.py:4" in run.stderr and "passed" not in run.stdout


def test_a_native_program_runs_its_exit_handlers(scenario, tmp_path):
    run = scenario("surroundings", "has_exit_handlers_and_open_files", cwd=tmp_path)
    assert (run.status, run.stdout) == (STOPPED, "start\natexit\n")
    assert (tmp_path / "file").read_text() == (tmp_path / "stream").read_text() == "buffered"


@pytest.mark.parametrize("trouble", ["crashes", pytest.param("hangs", marks=pytest.mark.slow)])
def test_an_exit_handler_cannot_change_the_status(scenario, trouble):
    assert scenario("surroundings", f"has_an_exit_handler_that_{trouble}").status == STOPPED


def test_a_native_program_keeps_its_checkpoint(scenario, tmp_path):
    assert scenario("surroundings", "replaces_a_checkpoint", cwd=tmp_path).status == STOPPED
    assert (tmp_path / "checkpoint").read_text() == "good"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["saves_the_epoch_before", "saves_its_weights"])
def test_torch_save_leaves_the_last_good_checkpoint(train, name, tmp_path):
    assert place(train(name).origin["site"]) == tagged("torch_stops.py", "train")
    shown = train("shows_the_checkpoint").stdout
    assert "'epoch': 1" in shown and "nan" not in shown
    assert (tmp_path / "log").read_text().startswith("0\n1\n")


@pytest.mark.slow
def test_a_stop_waits_for_torch_save(train):
    run = train("saves_a_metric")
    assert (run.status, run.stdout) == (STOPPED, "")
    assert train("shows_the_checkpoint").stdout == "[tensor([1.]), nan, tensor([3.])]\nok\n"


@pytest.mark.slow
def test_forked_pytorch_workers_are_stopped_and_have_their_closing_lines(train):
    run = train("forks_workers")
    assert run.stdout == f"spoil_a_weight {STOPPED}\ndivide_unchecked 0\nok\n"
    assert place(run.event("finding")["origin"]["site"]) == tagged("torch_stops.py", "spoil")
    assert "went unchecked" in run.stderr


@pytest.mark.slow
@needs_pytorch
def test_a_transformers_model_is_stopped_and_resumes(train, tmp_path):
    skip_without("accelerate", "transformers")
    stopped = train("trains_a_language_model", "faulty", HF_HUB_OFFLINE="1")
    assert place(stopped.origin["site"]) == tagged("torch_stops.py", "model")
    assert os.listdir(tmp_path / "run") == ["checkpoint-4"]

    resumed = train("trains_a_language_model", "healthy", HF_HUB_OFFLINE="1")
    assert resumed.status == 0 and resumed.stdout.endswith("finite\nok\n")
    assert resumed.summary["steps"] == 2
    assert os.listdir(tmp_path / "run") == ["checkpoint-6"]
