"""Turns JUnit XML, from pytest or GoogleTest, into a table."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

Outcome = Literal["passed", "failed", "skipped"]
LONGEST_REASON = 160
WIDEST_NAME = 72


@dataclass(frozen=True)
class Row:
    name: str
    outcome: Outcome
    note: str = ""  # the reason, and any figure


def read_rows(suite: str, report: Path) -> list[Row]:
    """No rows if the report is missing or was cut short."""
    try:
        cases = list(ElementTree.parse(report).iter("testcase"))
    except (OSError, ElementTree.ParseError):
        return []
    # pytest leaves a nameless case for the test that it was interrupted in.
    return sorted((_row(suite, case) for case in cases if case.get("name")), key=lambda row: row.name)


def _row(suite: str, case: ElementTree.Element) -> Row:
    group = case.get("classname", "").split(".")[-1].removeprefix("test_")
    name = ".".join(filter(None, (group, case.get("name", "").removeprefix("test_"))))
    notes = [item.get("value", "") for item in case.iter("property") if item.get("name") == "figure"]
    outcome: Outcome = "passed"
    problem = next((item for item in case if item.tag in ("failure", "error")), None)
    skip = case.find("skipped")
    if problem is not None:
        outcome = "failed"
        notes.insert(0, _reason(problem))
    elif skip is not None or case.get("status") == "notrun":
        outcome = "skipped"
        notes.insert(0, "disabled" if skip is None else _reason(skip))
    return Row(f"{suite}: {name}", outcome, "; ".join(filter(None, notes)))


def _reason(element: ElementTree.Element) -> str:
    text = element.get("message", "")
    if text in ("", "collection skipped", "collection failure"):
        text = (element.text or text).strip().rpartition("\n")[2]
    text = re.sub(r"^\S+:\d+\n", "", text)  # GoogleTest starts with the file and line
    return " ".join(text.split())[:LONGEST_REASON]


def format_table(rows: list[Row]) -> str:
    """Variants of one test share a line, unless they failed or have different things to say."""
    groups: dict[Row, list[Row]] = {}
    for row in rows:
        stem = row.name if row.outcome == "failed" else re.sub(r"\[.*\]$|/\w+$", "", row.name)
        groups.setdefault(Row(stem, row.outcome, row.note), []).append(row)
    shown = [
        members[0] if len(members) == 1 else Row(f"{key.name} (x{len(members)})", key.outcome, key.note)
        for key, members in groups.items()
    ]
    width = min(WIDEST_NAME, max((len(row.name) for row in shown), default=0))
    lines = [f"{row.name:<{width}}  {row.outcome:<7}  {row.note}".rstrip() for row in shown]
    counts = Counter(row.outcome for row in rows)
    totals = f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped"
    return "\n".join([*lines, "", totals])
