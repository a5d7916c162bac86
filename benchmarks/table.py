"""The Markdown table. Each row is printed and saved at once, so that a run that is killed keeps it."""

from __future__ import annotations

import statistics
from collections.abc import Iterable
from pathlib import Path

LONGEST_REASON = 300


class Table:
    def __init__(self, heading: str, copy: Path | None) -> None:
        self.copy = copy
        if copy:
            copy.write_text("")
        self._line((f"{heading}\n\n" if heading else "") + "| What | Measured |\n|---|---|")

    def row(self, what: str, figures: Iterable[float], unit: str = "") -> None:
        ordered = sorted(figures)
        if not ordered:
            self.remark(what, "not measured")
            return
        least, median, most = (
            f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
            for value in (ordered[0], statistics.median(ordered), ordered[-1])
        )
        self.remark(what, median + unit + (f" ({least} to {most})" if len(ordered) > 1 else ""))

    def remark(self, what: str, text: str) -> None:
        cell = " ".join(text.replace("|", "/").split())[:LONGEST_REASON]
        self._line(f"| {what} | {cell} |")

    def _line(self, text: str) -> None:
        print(text, flush=True)
        if self.copy:
            with self.copy.open("a", encoding="utf-8") as file:
                print(text, file=file)
