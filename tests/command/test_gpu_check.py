"""The runner behind scripts/gpu-check must never call a broken run a pass."""

import os
import sys
import time

import pytest
from gpu_check import suite
from gpu_check.table import Row, format_table, read_rows
from installation import ROOT

MIXED = """
import pytest
@pytest.mark.parametrize("n", range(3))
def test_many(n): pass
def test_timed(record_property): record_property("figure", "3 us")
def test_absent(): pytest.skip("needs two GPUs")
def test_wrong(): assert 1 == 2
"""


def run_pytest(folder, source, seconds=120):
    tests, report = folder / "test_a.py", folder / "report.xml"
    if source is not None:
        tests.write_text(source)
    command = [sys.executable, "-m", "pytest", tests, f"--junitxml={report}", f"--rootdir={folder}"]
    command += ["-c", ROOT / "pyproject.toml"]
    deadline = time.monotonic() + seconds
    return suite.run_together([suite.Suite("s", tests, command, report)], folder, dict(os.environ), deadline)


def test_the_table_gives_outcomes_reasons_and_figures(tmp_path):
    assert format_table(run_pytest(tmp_path, MIXED)).splitlines() == [
        "s: a.absent     skipped  needs two GPUs",
        "s: a.many (x3)  passed",
        "s: a.timed      passed   3 us",
        "s: a.wrong      failed   assert 1 == 2",
        "",
        "4 passed, 1 failed, 1 skipped",
    ]


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (None, "is missing"),
        ("import no_such_module", "no_such_module"),
        ("import os\ndef test_a(): os._exit(0)", "with 0 results"),
        ("import os\ndef test_a(): os.kill(os.getpid(), 9)", "status -9"),
    ],
)
def test_a_broken_suite_fails(tmp_path, source, reason):
    [row] = run_pytest(tmp_path, source)
    assert row.outcome == "failed"
    assert reason in row.note


def test_a_suite_that_ignores_the_interrupt_is_still_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(suite, "GRACE_SECONDS", 0.2)
    stuck = suite.Suite("s", tmp_path, ["sh", "-c", "trap '' INT; sleep 600"], tmp_path / "report.xml")
    rows = suite.run_together([stuck], tmp_path, dict(os.environ), time.monotonic() + 0.5)
    assert rows == [Row("s", "failed", "out of time, after 0 results")]


def test_googletest_reports_are_read(tmp_path):
    (tmp_path / "report.xml").write_text("""<testsuites><testsuite>
        <testcase classname="Scan" name="A"><failure message="a.cpp:3&#x0A;Expected 1"/></testcase>
        <testcase classname="Scan" name="B"><skipped message="a.cpp:9&#x0A;needs 20 GB"/></testcase>
        <testcase classname="Scan" name="C">
            <properties><property name="figure" value="x"/></properties>
        </testcase>
        <testcase classname="Scan" name="DISABLED_D" status="notrun"/>
    </testsuite></testsuites>""")
    assert [(row.outcome, row.note) for row in read_rows("scan", tmp_path / "report.xml")] == [
        ("failed", "Expected 1"),
        ("skipped", "needs 20 GB"),
        ("passed", "x"),
        ("skipped", "disabled"),
    ]
