"""However a process lives and ends, it does so as it would have without nanwatch."""

import os
import signal
import subprocess
import sys

import pytest
from harness import GO_ON, LIBRARY, PROGRAMS, PYTHON, STOPPED, TESTS, needs_pytorch, place, tagged

UNWATCHED = {"NANWATCH_ENABLE": "0"}
THROWER = """#include <stdexcept>
int main() { try { throw std::runtime_error("CUDA error"); } catch (...) { return 7; } }"""
# Where there is not just one: each process that uses CUDA has its own, if it runs its exit handlers.
SUMMARIES = {"forks_before_cuda": 2, "execs": 0, "exits_at_once": 0, "terminated": 0}


@pytest.mark.parametrize(
    "name, status",
    [
        ("forks_before_cuda", 0),
        ("forks_while_another_thread_launches", 0),
        ("execs", 0),
        ("exits", 4),
        ("exits_at_once", 5),
        ("terminated", -signal.SIGTERM),
        ("waits_for_an_interrupt", 0),
        ("resets_again_and_again", 0),
        ("destroys_its_context_and_module", 0),
        ("closes_a_library", 0),
        ("thread_exits", 0),
        ("launches_after_main", 0),
    ],
)
def test_output_and_status_are_the_programs_own(scenario, name, status):
    unwatched, watched = scenario("life", name, env=UNWATCHED), scenario("life", name)
    assert unwatched.status == status, unwatched.stderr
    assert (watched.status, watched.stdout) == (status, unwatched.stdout), watched.stderr
    summaries = watched.events("summary")
    assert len(summaries) == SUMMARIES.get(name, 1), watched.stderr
    assert all(summary["unchecked"] == 0 < summary["launches"] for summary in summaries), watched.stderr


@pytest.mark.parametrize(
    "script",
    [
        "for n in 1 2 3; do echo $n; done | sort -r | tr 1 x; exit 3",
        "git init -q . && git status --short --branch",
        f"echo '{THROWER}' | c++ -xc++ - && ./a.out",
        f"{sys.executable} -c 'import ctypes, decimal, ssl, os; os.system(\"echo hi\")'",
    ],
    ids=["shell", "git", "compiler", "python"],
)
def test_other_programs_do_not_notice_the_preload(watch, tmp_path, script):
    def outcome(**variables):
        done = subprocess.run(
            ["sh", "-c", script], cwd=tmp_path, env={**os.environ, **variables}, capture_output=True
        )
        return done.returncode, done.stdout, done.stderr

    bare = outcome()
    if bare[0] == 127:
        pytest.skip("that program is not installed")
    assert bare[0] in (0, 3, 7)
    assert outcome(LD_PRELOAD=str(LIBRARY)) == bare


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_data_loader_workers_run(script, method):
    run = script("torch_process.py", "loads_data", arguments=[method])
    run.assert_quiet()
    assert run.stdout == "[True, True, True, True]\nok\n"


@pytest.mark.slow
def test_pytorchs_profiler_still_sees_operators_and_memory(script):
    run = script("torch_process.py", "profiled")
    assert (run.status, run.stdout) == (STOPPED, "True\n")
    assert place(run.origin["site"]) == tagged("torch_process.py", "profiled")


@needs_pytorch
@pytest.mark.long
@pytest.mark.parametrize("case", sorted((TESTS / "cases").glob("*/*.py")), ids=lambda path: path.stem)
def test_every_case_prints_the_same_with_and_without(watch, case):
    unwatched, watched = watch([PYTHON, case], env=UNWATCHED), watch([PYTHON, case], *GO_ON)
    assert (watched.status, watched.stdout) == (0, unwatched.stdout) != (0, "")


@pytest.mark.parametrize("launches", [30_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_flood_of_nans_is_bounded(watch, launches, record_property):
    run = watch([PROGRAMS / "life", "flood_of_nans", launches], *GO_ON)
    growth, logged = int(run.stdout.split()[1]), sum(file.stat().st_size for file in run.logs.iterdir())
    record_property("figure", f"{growth} bytes of growth, {len(run.stderr)} printed, {logged} logged")
    assert (run.status, run.summary["checked"]) == (0, launches)
    assert growth < 4 << 20 and len(run.stderr) < 4000 and logged < 1 << 20
    assert len(run.worker_lines) + run.summary["repeats_left_out"] == launches


@pytest.mark.parametrize("launches", [30_000, pytest.param(10_000_000, marks=pytest.mark.long)])
def test_a_long_healthy_run_has_flat_memory(watch, launches, record_property):
    run = watch([PROGRAMS / "life", "long_and_healthy", launches])
    run.assert_quiet()
    record_property("figure", f"{run.stdout.split()[1]} bytes of growth")
    assert int(run.stdout.split()[1]) < 4 << 20


@needs_pytorch
@pytest.mark.slow
def test_hostile_names_stay_text(watch, tmp_path):
    script = os.fsencode(tmp_path) + b'/a"b\n\x1b[31m\xff=, ].py'
    with open(script, "w") as file:
        file.write(
            "import torch\nwith torch.profiler.record_function('x\\n\\x1b'):\n"
            "  torch.ones(1).cuda().neg().sqrt().item()"
        )
    run = watch([PYTHON, os.fsdecode(script)])
    assert run.origin["site"]["line"] == 3 and 'a"b\n\x1b[31m' in run.origin["site"]["file"]
    assert "\x1b" not in run.stderr and 'a"b\\x0a\\x1b[31m\\xff' in run.stderr
