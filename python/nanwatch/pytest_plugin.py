"""Under `nanwatch run pytest`, a finding fails its own test with the report, and the other tests run.

pytest finds this module by its entry point. Without the library it does nothing.
"""

from __future__ import annotations

import ctypes
from collections.abc import Generator
from typing import Any

import pytest

from . import _LIBRARY, _library, active

STOP_STATUS = 65
# A report is all that comes back from a worker of pytest-xdist.
PROPERTY = "nanwatch_finding"


class FindingsFailTests:
    def __init__(self, library: ctypes.CDLL) -> None:
        self.library = library
        self.revision = 0
        self.has_failed_a_test = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, Any, None]:
        """Outside a test, as in collection, a finding stops the run as usual."""
        self.library.nanwatch_v1_hold_stops(True)
        yield
        self.library.nanwatch_v1_hold_stops(False)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        yield from self.judge_afterwards()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    # Innermost, so that xfail sees the failure.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        report = (yield).get_result()
        finding = self.take_finding()
        if finding is None or item.get_closest_marker("nanwatch_ok"):
            return
        report.user_properties.append((PROPERTY, finding["headline"]))
        if report.failed:
            report.sections.append(("nanwatch", finding["report"]))
        else:
            report.outcome, report.longrepr = "failed", finding["report"]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_failed_a_test |= report.failed and PROPERTY in dict(report.user_properties)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.has_failed_a_test and session.exitstatus == pytest.ExitCode.TESTS_FAILED:
            session.exitstatus = STOP_STATUS

    def judge_afterwards(self) -> Generator[None, Any, None]:
        outcome = yield
        try:
            self.library.nanwatch_v1_wait(True)
            self.let_python_raise()
        except FloatingPointError as error:
            outcome.force_exception(error)

    def let_python_raise(self) -> None:
        """The error of --raise comes at the next call of a Python function."""

    def take_finding(self) -> dict[str, Any] | None:
        records = _library.records_since(self.library, self.revision)
        self.revision = records[-1]["revision"] if records else self.revision
        # The next phase may have a finding of its own.
        self.library.nanwatch_v1_hold_stops(True)
        return next((record for record in records if record["is_held"]), None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "nanwatch_ok: the test makes a NaN or an Inf on purpose")
    if _LIBRARY is not None and active():
        config.pluginmanager.register(FindingsFailTests(_LIBRARY))
