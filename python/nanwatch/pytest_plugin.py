"""Under `nanwatch run pytest`, a finding fails its own test with the report, and the other tests run.

pytest finds this module by its entry point. Without the library it does nothing.
"""

from __future__ import annotations

import ctypes
from collections.abc import Generator
from typing import Any

import pluggy
import pytest

from . import _LIBRARY, Record, _library, active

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
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.judge(item, "setup", (yield))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.judge(item, "call", (yield))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Generator[None, Any, None]:
        self.judge(item, "teardown", (yield))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.has_failed_a_test |= report.failed and PROPERTY in dict(report.user_properties)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.has_failed_a_test and session.exitstatus == pytest.ExitCode.TESTS_FAILED:
            session.exitstatus = STOP_STATUS

    def judge(self, item: pytest.Item, phase: str, outcome: Any) -> None:
        try:
            finding = self.await_finding()
        except FloatingPointError as error:
            # Under --raise, a test that never waited for its work.
            finding = getattr(error, "finding", None)
        if finding is None or item.get_closest_marker("nanwatch_ok"):
            return
        if finding["is_held"]:
            item.user_properties.append((PROPERTY, finding["headline"]))
        if outcome.excinfo and not isinstance(outcome.excinfo[1], pytest.skip.Exception):
            item.add_report_section(phase, "nanwatch", finding["report"])
        else:
            outcome.force_exception(pytest.fail.Exception(finding["report"], pytrace=False))

    def await_finding(self) -> Record | None:
        self.library.nanwatch_v1_wait(True)
        records = _library.records_since(self.library, self.revision)
        self.revision = records[-1]["revision"] if records else self.revision
        # The next phase may have a finding of its own.
        self.library.nanwatch_v1_hold_stops(True)
        return next((record for record in records if record["is_held"]), None)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "nanwatch_ok: the test makes a NaN or an Inf on purpose")
    # With pluggy before 1.3, or an older library, a finding stops the run.
    can_hold_stops = hasattr(pluggy, "Result") and hasattr(_LIBRARY, "nanwatch_v1_hold_stops")
    if _LIBRARY is not None and can_hold_stops and active():
        config.pluginmanager.register(FindingsFailTests(_LIBRARY))
