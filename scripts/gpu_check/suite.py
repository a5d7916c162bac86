"""Runs test programs side by side, up to a deadline."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from .table import Row, read_rows

# After an interrupt, pytest needs a moment to write the results that it has.
GRACE_SECONDS = 10
PYTEST_NOTHING_SELECTED = 5


@dataclass
class Suite:
    name: str
    path: Path  # of its program or its folder
    command: list[str]
    report: Path  # the JUnit XML that the command writes

    @property
    def log(self) -> Path:
        return self.report.with_suffix(".log")


def run_together(
    suites: list[Suite], folder: Path, environment: dict[str, str], deadline: float
) -> list[Row]:
    """Returns by `deadline`, on the clock of time.monotonic(), and leaves none of their processes behind."""
    rows = [
        Row(suite.name, "failed", f"{suite.path} is missing") for suite in suites if not suite.path.exists()
    ]
    running: list[tuple[Suite, subprocess.Popen[bytes]]] = []
    try:
        for suite in suites:
            if suite.path.exists():
                running.append((suite, _start(suite, folder, environment)))
        late = [process for _, process in running if not _wait(process, deadline - GRACE_SECONDS)]
        for process in late:
            _signal_group(process, signal.SIGINT)
        for process in late:
            _wait(process, deadline)
    finally:
        for _, process in running:
            _signal_group(process, signal.SIGKILL)

    for suite, process in running:
        rows += _rows_of(suite, None if process in late else process.returncode)
    return rows


def _start(suite: Suite, folder: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    suite.report.unlink(missing_ok=True)
    with suite.log.open("wb") as log:
        return subprocess.Popen(
            suite.command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )


def _wait(process: subprocess.Popen[bytes], deadline: float) -> bool:
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(max(0, deadline - time.monotonic()))
    return process.returncode is not None


def _signal_group(process: subprocess.Popen[bytes], number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, number)


def _rows_of(suite: Suite, status: int | None) -> list[Row]:
    """A suite that crashed or ran out of time has failed, whatever its report says."""
    rows = read_rows(suite.name, suite.report)
    if status is None:
        return [*rows, Row(suite.name, "failed", f"out of time, after {len(rows)} results")]
    if status == PYTEST_NOTHING_SELECTED:
        return rows or [Row(suite.name, "skipped", "no test was selected")]
    explained = any(row.outcome == "failed" for row in rows)
    if not rows or (status != 0 and not explained):
        last_line = suite.log.read_text(errors="replace").strip().rpartition("\n")[2]
        rows.append(Row(suite.name, "failed", f"status {status}, with {len(rows)} results: {last_line}"))
    return rows
