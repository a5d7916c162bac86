"""What is printed at the end. It is short, and the worst comes last: remote runners keep only a tail."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from .rows import Row
from .table import aligned

NAMES_SHOWN = 3


@dataclass
class Section:
    title: str
    entries: list[str]

    def text(self, limit: int) -> str:
        """At most `limit` characters, with a count of the entries that did not fit."""
        if not self.entries:
            return ""
        for shown in range(min(len(self.entries), limit // 8), -1, -1):
            hidden = len(self.entries) - shown
            rest = [f"  and {hidden} more, in table.txt"] if hidden else []
            text = "\n".join(["", self.title, *self.entries[:shown], *rest, ""])
            if len(text) <= limit:
                return text
        return ""


def _grouped(rows: list[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return groups


def _by_reason(rows: list[Row]) -> list[str]:
    """One fault can fail hundreds of tests, and must not crowd out the others."""
    entries = []
    for reason, group in _grouped(rows, lambda row: row.short_reason).items():
        more = f" and {len(group) - NAMES_SHOWN} more" if len(group) > NAMES_SHOWN else ""
        entries.append(f"  {', '.join(row.name for row in group[:NAMES_SHOWN])}{more}\n      {reason}")
    return entries


def _unfinished(rows: list[Row]) -> list[str]:
    entries = []
    for phase, group in _grouped(rows, lambda row: row.phase).items():
        files = Counter(row.name.partition(".")[0] for row in group)
        entries.append(f"  {phase}: " + ", ".join(f"{file} ({count})" for file, count in files.items()))
    return entries


def format_summary(rows: list[Row], limit: int) -> str:
    def having(outcome: str) -> list[Row]:
        return [row for row in rows if row.outcome == outcome]

    measured = [row for row in having("passed") if row.figure and row.phase != "smoke"]
    skips = Counter(row.short_reason for row in having("skipped"))
    smoke = [row for row in rows if row.phase == "smoke"]
    # The reasons of failures come further down.
    smoke = [Row(**{**vars(row), "reason": ""}) if row.is_bad else row for row in smoke]

    # In the order of their claim on the room. Each leaves some to those after it.
    sections = [
        (Section("FAILED", _by_reason(having("failed"))), 0.55),
        (Section("Smoke phase", aligned(smoke)), 0.7),
        (Section("UNFINISHED, for want of time", _unfinished(having("unfinished"))), 0.5),
        (Section("Not passed, because of a known gap", _by_reason(having("xfailed"))), 0.4),
        (Section("Skipped", [f"  {count:3}  {reason}" for reason, count in skips.most_common()]), 0.5),
        (Section("Figures", [f"  {row.name}: {row.figure}" for row in measured]), 1),
    ]
    texts = []
    for section, share in sections:
        texts.append(section.text(int(limit * share)))
        limit -= len(texts[-1])
    failed, first, unfinished, known, skipped, figures = texts
    return figures + skipped + first + known + unfinished + failed
