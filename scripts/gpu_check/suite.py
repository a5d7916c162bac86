"""Runs pytest once, up to a deadline, and reads its journal."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from .processes import run_until
from .rows import Row

PYTEST_FINISHED = (0, 1, 5)  # all passed, some failed, none was selected


@dataclass
class Suite:
    phase: str
    arguments: list[str]  # for pytest: which tests
    workers: int
    test_seconds: float

    def run(self, root: Path, work: Path, environment: Mapping[str, str], deadline: float) -> list[Row]:
        journal, log = work / f"{self.phase}.jsonl", work / f"{self.phase}.log"
        journal.write_text("")
        command = [sys.executable, "-m", "pytest", *self.arguments, "--verbose"]
        command += ["--continue-on-collection-errors", f"--basetemp={work / self.phase}"]
        command += ["-p", "no:cacheprovider", "-p", "gpu_check.plugin"]
        command += [f"--journal={journal}", f"--time-limit={self.test_seconds}"]
        # One test at a time to each worker, so that few wait behind a slow one.
        command += ["-p", "xdist.plugin", f"--numprocesses={self.workers}", "--maxschedchunk=1"]
        status = run_until(command, log, root, environment, deadline)

        rows = self._read(journal)
        is_explained = any(row.is_bad for row in rows)
        if status is None and not is_explained:
            rows.append(Row(self.phase, "pytest", "unfinished", "out of time"))
        elif status is not None and (status not in PYTEST_FINISHED or (status == 1 and not is_explained)):
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            rows.append(Row(self.phase, "pytest", "failed", f"status {status}: {last_line}"))
        return rows

    def _read(self, journal: Path) -> list[Row]:
        rows: dict[str, Row] = {}
        # What follows the last newline was cut short.
        for entry in map(json.loads, journal.read_text().split("\n")[:-1]):
            test = entry["test"]
            row = rows.setdefault(test, Row(self.phase, _short_name(test), "unfinished", "not started"))
            if entry.get("started"):
                row.folder = Path(entry["folder"]) if entry["folder"] else None
                if row.outcome == "unfinished":
                    row.reason = "cut short"
            # The first failure stands, whatever the test says once its programs have been killed.
            if "outcome" in entry and row.outcome != "failed":
                row.outcome, row.reason = entry["outcome"], entry["reason"]
            row.figure = entry.get("figure") or row.figure
            row.seconds += entry.get("seconds", 0)
            if (details := entry.get("details", "")) not in row.details:
                row.details += details + "\n"
        return list(rows.values())


def _short_name(test: str) -> str:
    """tests/e2e/test_faults.py::test_a_stall[1] is faults.a_stall[1]."""
    file, _, name = test.partition("::")
    return ".".join(part.removeprefix("test_") for part in (Path(file).stem, name) if part)
