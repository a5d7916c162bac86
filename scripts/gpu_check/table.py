"""Every row, as text and as JUnit XML."""

from __future__ import annotations

from xml.etree import ElementTree

from .rows import Row, totals

WIDEST_NAME = 90


def aligned(rows: list[Row]) -> list[str]:
    width = min(WIDEST_NAME, max((len(row.name) for row in rows), default=0))
    return [
        f"  {row.name:<{width}}  {row.outcome:<7} {row.seconds:3.0f} s  {row.note}".rstrip() for row in rows
    ]


def format_table(rows: list[Row]) -> str:
    lines = []
    for phase in dict.fromkeys(row.phase for row in rows):
        its_rows = [row for row in rows if row.phase == phase]
        lines += [f"{phase}: {totals(its_rows)}", *aligned(its_rows), ""]
    return "\n".join([*lines, totals(rows)])


def format_junit(rows: list[Row]) -> bytes:
    suite = ElementTree.Element("testsuite", name="gpu-check", tests=str(len(rows)))
    for row in rows:
        case = ElementTree.SubElement(
            suite, "testcase", classname=row.phase, name=row.name, time=f"{row.seconds:.2f}"
        )
        if row.outcome != "passed":
            tag = "failure" if row.is_bad else "skipped"
            ElementTree.SubElement(case, tag, type=row.outcome, message=row.note)
    xml: bytes = ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)
    return xml
