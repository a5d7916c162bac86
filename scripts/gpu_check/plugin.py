"""The part that runs inside pytest. It limits each test's time, and journals results as they come.

pytest writes its own reports at its end, so they would be lost whenever it has to be killed.
"""

from __future__ import annotations

import json
import os
import signal
import uuid
from typing import Any

from .processes import family, kill
from .stacks import dump_stacks

# For a test to read what its killed programs had printed.
GRACE_SECONDS = 3


class TimeLimitError(Exception):
    pass


def _captured(report: Any) -> str:
    return "\n\n".join("\n".join(section) for section in report.sections)


class Journal:
    """One JSON object a line, each about one test. The workers and their controller all append."""

    def __init__(self, config: Any) -> None:
        self.descriptor = os.open(config.getoption("journal"), os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644)
        self.is_worker = hasattr(config, "workerinput")

    def write(self, test: str, **fields: object) -> None:
        os.write(self.descriptor, json.dumps({"test": test, **fields}).encode() + b"\n")

    def pytest_collection_finish(self, session: Any) -> None:
        for item in session.items:
            self.write(item.nodeid)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._write_report(report)

    def pytest_runtest_call(self, item: Any) -> None:
        self.write(item.nodeid, started=True, folder=str(item.funcargs.get("tmp_path", "")))

    def pytest_runtest_logreport(self, report: Any) -> None:
        # The controller gets each worker's reports, and makes one more if the worker crashes.
        if not self.is_worker and (report.when == "call" or not report.passed):
            self._write_report(report)

    def _write_report(self, report: Any) -> None:
        outcome, reason, details = report.outcome, "", ""
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = crash.message if crash else report.longreprtext.strip().rpartition("\n")[2]
            details = f"{report.longreprtext}\n\n{_captured(report)}"
        elif report.skipped and hasattr(report, "wasxfail"):
            outcome, reason = "xfailed", report.wasxfail.removeprefix("reason: ")
        elif report.skipped:
            reason = report.longrepr[2].removeprefix("Skipped: ")
        figures = [str(value) for name, value in getattr(report, "user_properties", ()) if name == "figure"]
        self.write(
            report.nodeid,
            outcome=outcome,
            reason=reason.removeprefix("AssertionError: "),
            figure="; ".join(figures),
            details=details,
            seconds=getattr(report, "duration", 0),
        )


class TimeLimit:
    def __init__(self, seconds: float, journal: Journal) -> None:
        self.seconds, self.journal = seconds, journal
        self.late_test = ""

    def pytest_runtest_protocol(self, item: Any) -> None:
        marker = item.get_closest_marker("time_limit")
        seconds = max(self.seconds, marker.args[0]) if marker else self.seconds
        token = os.environ["GPU_CHECK_TEST"] = uuid.uuid4().hex

        def end_its_programs(*_: object) -> None:
            self.late_test = item.nodeid
            programs = family(os.getpid(), token)
            stacks = dump_stacks(programs, os.environ)
            reason = f"still running after {seconds:g} s"
            self.journal.write(item.nodeid, outcome="failed", reason=reason, details=stacks)
            kill(programs)
            signal.signal(signal.SIGALRM, end_the_test)
            signal.setitimer(signal.ITIMER_REAL, GRACE_SECONDS, GRACE_SECONDS)

        def end_the_test(*_: object) -> None:
            kill(family(os.getpid(), token))
            raise TimeLimitError

        signal.signal(signal.SIGALRM, end_its_programs)
        signal.setitimer(signal.ITIMER_REAL, seconds)

    def pytest_runtest_logreport(self, report: Any) -> None:
        # pytest may take a test for passed although its programs were killed.
        if report.nodeid == self.late_test and report.when == "call" and not report.failed:
            self.journal.write(report.nodeid, details=_captured(report))

    def pytest_runtest_logfinish(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--journal", required=True, help="the file to append results to")
    parser.addoption("--time-limit", type=float, required=True, help="seconds for each test")


def pytest_configure(config: Any) -> None:
    journal = Journal(config)
    config.pluginmanager.register(journal)
    config.pluginmanager.register(TimeLimit(config.getoption("time_limit"), journal))
