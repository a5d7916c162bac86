"""What came of one test, or of one measurement."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# "xfailed" is pytest's word for a test that met a known gap. "unfinished" ones ran out of the budget.
Outcome = Literal["passed", "failed", "skipped", "xfailed", "unfinished"]
LONGEST_REASON = 240


@dataclass
class Row:
    phase: str
    name: str
    outcome: Outcome
    reason: str = ""
    figure: str = ""
    seconds: float = 0
    details: str = ""  # of a failure: the traceback, what its programs printed, and their stacks
    folder: Path | None = None  # where its programs left their logs

    @property
    def is_bad(self) -> bool:
        return self.outcome in ("failed", "unfinished")

    @property
    def short_reason(self) -> str:
        """A reason is often a program's whole stderr, whose start may be only its libraries' chatter."""
        exceptions = re.findall(r"^ *[\w.]+(?:Error|Exception): .*", self.reason, re.MULTILINE)
        ours = re.search(r"^ *nanwatch: ", self.reason, re.MULTILINE)
        text = exceptions[0] if exceptions else self.reason[ours.start() if ours else 0 :]
        printable = "".join(char if char.isprintable() else " " for char in text[: 4 * LONGEST_REASON])
        return " ".join(printable.split())[:LONGEST_REASON]

    @property
    def note(self) -> str:
        return "; ".join(filter(None, (self.short_reason, self.figure)))


def totals(rows: list[Row]) -> str:
    counts = Counter[str](row.outcome for row in rows)
    shown = ["passed", "failed", "skipped", *(name for name in ("xfailed", "unfinished") if counts[name])]
    return ", ".join(f"{counts[name]} {name}" for name in shown)
