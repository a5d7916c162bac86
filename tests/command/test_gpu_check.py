"""The runner behind scripts/gpu-check must never call a broken run a pass, nor lose the evidence."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from gpu_check import archive
from gpu_check.rows import Row
from gpu_check.summary import format_summary
from installation import BUILT, ROOT

BUILD = BUILT.parents[1]
# The runner takes it for a real one, since it is not told otherwise.
AS_IF_ON_A_GPU = {"LD_LIBRARY_PATH": str(BUILD / "lib/simgpu")}
MIXED = """
import pytest
@pytest.mark.parametrize("n", range(3))
def test_many(n): pass
def test_timed(record_property): record_property("figure", "3 us")
def test_absent(): pytest.skip("needs two GPUs")
def test_gap(): pytest.xfail("it went unchecked")
def test_wrong(tmp_path):
    (tmp_path / "events.jsonl").write_text("the event log")
    print("what it printed")
    assert 1 == 2
"""
# It leaves an orphan, and would pass once its program has been killed.
HANGS = """
import subprocess, sys
def test_hangs():
    program = "import time\\ndef wait_for_ever(): time.sleep(600)\\nprint('got this far')\\nwait_for_ever()"
    subprocess.run(["sh", "-c", "setsid sleep 600 & echo $! > orphan"])
    print(subprocess.run([sys.executable, "-c", program], capture_output=True).stdout)
def test_next(): pass
"""
PASSES = "def test_passes(): pass"


class Bundle:
    """The real runner and command, around tests that each of ours writes."""

    def __init__(self, folder):
        self.folder, self.results = folder / "bundle", folder / "out"
        shutil.copytree(ROOT / "scripts/gpu_check", self.folder / "scripts/gpu_check")
        shutil.copy(ROOT / "pyproject.toml", self.folder)
        (self.folder / "scripts/gpu-check").write_text((ROOT / "scripts/gpu-check").read_text())
        for name in ("bin", "lib"):
            (self.folder / name).symlink_to(BUILD / name)
        for path in ("e2e/test_smoke.py", "scan/on_device.py", "probes/test_probes.py"):
            self.write(path, "")

    def write(self, path, source):
        (self.folder / "tests" / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / "tests" / path).write_text(source)

    def start(self, *options, **variables):
        # pytest comes from this Python, in place of the bundle's own copy.
        environment = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "OUT": str(self.results)}
        return subprocess.Popen(
            ["bash", self.folder / "scripts/gpu-check", *options],
            env={**environment, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *options, **variables):
        process = self.start(*options, **variables)
        output = process.communicate(timeout=600)[0]
        return process.returncode, output

    def run_serially(self, source, *options, **variables):
        self.write("probes/test_probes.py", source)
        return self.run("--simulate", "--phase=probes", *options, **variables)

    @property
    def outcomes(self):
        rows = re.findall(r"^  (\S+) +(\w+) +\d+ s", (self.results / "table.txt").read_text(), re.MULTILINE)
        return {name.rpartition(".")[2]: outcome for name, outcome in rows}

    @property
    def evidence(self):
        with tarfile.open(self.results / "failures.tar.gz") as file:
            return {each.name: file.extractfile(each).read().decode() for each in file}


@pytest.fixture
def bundle(tmp_path):
    return Bundle(tmp_path)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_failures_come_last_and_their_logs_are_archived(bundle):
    bundle.write("e2e/test_a.py", MIXED)
    status, output = bundle.run("--simulate", "--phase=parallel")
    assert status == 1
    words = [
        "a.timed: 3 us",
        "needs two GPUs",
        "a.gap\n      it went unchecked",
        "a.wrong\n      assert 1 == 2",
    ]
    assert sorted(words, key=output.index) == words
    assert output.endswith("NOT OK: 4 passed, 1 failed, 1 skipped, 1 xfailed\n")
    assert sorted(os.listdir(bundle.results)) == ["failures.tar.gz", "junit.xml", "table.txt"]
    assert "what it printed" in bundle.evidence["failures/001-a.wrong/report.txt"]
    assert bundle.evidence["failures/001-a.wrong/events.jsonl"] == "the event log"


def test_each_test_runs_once_in_its_own_phase(bundle):
    source = (
        "import os, pytest\n{}\n"
        "def test_{}(): assert ('PYTEST_XDIST_WORKER' in os.environ) == {}, 'run in the wrong company'"
    )
    bundle.write("e2e/test_smoke.py", source.format("", "first", True))
    bundle.write("e2e/test_a.py", source.format("", "beside_others", True))
    bundle.write("e2e/test_b.py", source.format("@pytest.mark.serial", "alone", False))
    status, output = bundle.run("--simulate", "--quick")
    assert status == 0, output
    assert list(bundle.outcomes) == ["first", "beside_others", "alone"]
    assert output.endswith("PYTORCH'S TESTS WERE SKIPPED\nOK: 3 passed, 0 failed, 0 skipped\n")


def test_a_filter_selects_and_a_second_run_keeps_the_firsts_results(bundle):
    assert bundle.run_serially(MIXED, "-k", "timed or absent")[0] == 0
    status, output = bundle.run_serially(MIXED, "-k", "no_such_test")
    assert status == 1 and "No test was selected" in output
    assert bundle.outcomes == {"timed": "passed", "absent": "skipped"}
    assert (bundle.results / "run2/table.txt").exists()


def test_only_settings_that_are_passed_on_purpose_reach_the_tests(bundle):
    source = (
        "import os\ndef test_a():\n"
        "    assert {k: v for k, v in os.environ.items() if 'NANWATCH_' in k} == {'NANWATCH_CUPTI': 'off'}"
    )
    status, output = bundle.run_serially(source, "--set", "NANWATCH_CUPTI=off", NANWATCH_SYNC="1")
    assert status == 0 and "with --set: NANWATCH_SYNC" in output, output


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--set", "CUPTI=off"], "NANWATCH_NAME=VALUE"),
        (["--set", "NANWATCH_CUPTI=maybe"], "NANWATCH_CUPTI"),
        (["--timeout", "0"], "above 0"),
        (["--phase", "last"], "invalid choice"),
        (["--results", "/dev/null/results"], "cannot make the folder"),
    ],
)
def test_a_bad_option_is_named(bundle, options, words):
    status, output = bundle.run("--simulate", *options)
    assert status == 2 and words in output


@pytest.mark.parametrize(
    ("source", "options", "reason"),
    [
        ("import no_such_module", [], "no_such_module"),
        ("import os\ndef test_a(): os._exit(0)", [], "1 unfinished"),
        ("import os\ndef test_a(): os.kill(os.getpid(), 9)", [], "status -9"),
        ("import pytest\ndef test_a(): pytest.skip()", [], "No test passed"),
        (PASSES, ["-k", "and and"], "status 4"),
    ],
)
def test_a_broken_suite_fails(bundle, source, options, reason):
    status, output = bundle.run_serially(source, *options)
    assert status == 1 and reason in output, output


def test_a_worker_that_crashes_costs_one_test(bundle):
    bundle.write("e2e/test_a.py", f"import os\ndef test_crashes(): os.kill(os.getpid(), 9)\n{PASSES}")
    assert bundle.run("--simulate", "--phase=parallel")[0] == 1
    assert bundle.outcomes == {"crashes": "failed", "passes": "passed"}


def test_on_a_gpu_pytorch_is_missed_unless_it_is_waived(bundle):
    bundle.write("probes/test_probes.py", PASSES)
    status, output = bundle.run("--phase=probes", **AS_IF_ON_A_GPU)
    assert status == 1 and "No module named 'torch'" in output.partition("\nFAILED\n")[2], output
    assert bundle.run("--phase=probes", "--no-pytorch", **AS_IF_ON_A_GPU)[0] == 0
    assert bundle.run("--phase=probes", "--simulate", TEST_PYTORCH_PYTHON="/no/python")[0] == 1


def test_a_test_that_hangs_fails_alone_and_leaves_its_output_and_no_process(bundle):
    status, output = bundle.run_serially(HANGS, "--timeout=3")
    assert status == 1 and "still running after 3 s" in output
    assert bundle.outcomes == {"hangs": "failed", "next": "passed"}
    orphan = int((bundle.folder / "orphan").read_text())
    assert f"=== process {orphan}: sleep 600" in bundle.evidence["failures/001-probes.hangs/report.txt"]
    assert "b'got this far" in bundle.evidence["failures/001-probes.hangs/report.txt"]
    assert not is_running(orphan)


def test_a_test_that_hangs_in_python_is_ended_unless_it_asked_for_longer(bundle):
    source = (
        "import pytest, time\ndef test_hangs(): time.sleep(600)\n"
        "@pytest.mark.time_limit(600)\ndef test_long(): time.sleep(2)"
    )
    bundle.run_serially(source, "--timeout=1")
    assert bundle.outcomes == {"hangs": "failed", "long": "passed"}


@pytest.mark.skipif(not (BUILD / "gpu-bundle/tools").exists(), reason="scripts/gpu-bundle has not been run")
def test_the_bundles_tools_take_python_and_native_stacks(bundle):
    (bundle.folder / "tools").symlink_to(BUILD / "gpu-bundle/tools")
    bundle.run_serially(HANGS, "--timeout=3")
    report = bundle.evidence["failures/001-probes.hangs/report.txt"]
    if re.search("Operation not permitted|Permission Denied", report):
        pytest.skip("this user may not trace processes")
    assert "wait_for_ever (<string>:2)" in report
    assert re.search(r"^#\d+ +0x\w+ \w*nanosleep", report, re.MULTILINE)


@pytest.mark.parametrize("ending", ["budget", "signal"])
def test_a_run_that_is_cut_short_keeps_what_it_has(bundle, ending):
    bundle.write("probes/test_probes.py", PASSES + HANGS)
    process = bundle.start("--simulate", "--phase=probes", f"--budget={16 if ending == 'budget' else 600}")
    if ending == "signal":
        orphan = bundle.folder / "orphan"
        while not (orphan.exists() and orphan.read_text()) and process.poll() is None:
            time.sleep(0.1)
        process.terminate()
    output = process.communicate(timeout=120)[0]
    assert process.returncode == (1 if ending == "budget" else 128 + signal.SIGTERM), output
    assert bundle.outcomes == {"passes": "passed", "hangs": "unfinished", "next": "unfinished"}
    assert ending == "signal" or "sleep 600" in bundle.evidence["failures/probes.log"]
    assert not is_running(int((bundle.folder / "orphan").read_text()))


def test_a_flood_of_failures_fits_the_end_of_a_remote_runs_output(bundle):
    source = (
        "import pytest\n@pytest.mark.parametrize('n', range(200))\n"
        "def test_a(n, record_property):\n    record_property('figure', 'x' * 200)\n"
        "    if n % 4 == 1: pytest.skip(f'{n} ' * 80)\n    if n % 4 > 1: pytest.fail(f'{n} ' * 80, False)"
    )
    status, output = bundle.run_serially(source)
    assert status == 1 and 9000 < len(output) < 12_000
    assert "more, in table.txt" in output.partition("\nFAILED\n")[2]
    assert len(bundle.outcomes) == 200


def test_one_fault_that_fails_many_tests_does_not_hide_another():
    rows = [Row("parallel", f"a.case[{n}]", "failed", "no context") for n in range(500)]
    summary = format_summary([*rows, Row("serial", "b.other", "failed", "wrong line")], 1000)
    assert "and 497 more\n      no context\n  b.other\n      wrong line" in summary


@pytest.mark.parametrize(
    ("stderr", "reason"),
    [
        ("chatter\nnanwatch: a NaN\n  born here", "nanwatch: a NaN born here"),
        (
            "Traceback:\n  File a.py\ntorch.CudaError: no image\nnanwatch: it ended",
            "torch.CudaError: no image",
        ),
    ],
)
def test_a_reason_is_the_telling_part_of_a_programs_stderr(stderr, reason):
    assert Row("smoke", "a", "failed", stderr).short_reason == reason


def test_a_full_archive_keeps_every_report(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_ARCHIVE", 2 << 20)
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/huge").write_bytes(b"first" + os.urandom(3 << 20) + b"last")
    rows = [Row("serial", f"a{n}", "failed", folder=tmp_path / "logs") for n in range(9)]
    archive.write_archive(tmp_path / "failures.tar.gz", rows, tmp_path)
    assert (tmp_path / "failures.tar.gz").stat().st_size < 2 << 20
    with tarfile.open(tmp_path / "failures.tar.gz") as file:
        assert sum(name.endswith("report.txt") for name in file.getnames()) == 9
        assert file.getnames()[-1] == "failures/FULL.txt"
        kept = file.extractfile("failures/001-a0/huge").read()
    assert kept.startswith(b"first") and kept.endswith(b"last")


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [("echo no luck >&2; exit 3", "status 3: no luck"), ("sleep 600", "still running")],
)
def test_the_benchmarks_go_on_after_a_row_that_fails(tmp_path, behaviour, reason):
    (tmp_path / "python").write_text(f"#!/bin/sh\n{behaviour}\n")
    command = [sys.executable, ROOT / "benchmarks/run.py", "--build", BUILD, "--miniature", "--repeats=1"]
    command += [
        "--only=step|CUPTI off",
        "--budget=12",
        f"--results={tmp_path}",
        f"--python={tmp_path}/python",
    ]
    (tmp_path / "python").chmod(0o755)
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and f"| step | FAILED: {reason}" in done.stdout
    assert re.search(r"CUPTI off \| [\d.e+]+ ns \|", done.stdout)
    assert (tmp_path / "benchmarks.md").read_text() == done.stdout
    assert "models.py gpt2" in (tmp_path / "benchmark-failures.txt").read_text()
