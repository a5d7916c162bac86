"""Packs the evidence of failures into one file that is small enough to fetch."""

from __future__ import annotations

import io
import os
import re
import tarfile
import time
from collections.abc import Iterator
from pathlib import Path

from .rows import Row

LARGEST_ARCHIVE = 15_000_000
LARGEST_FILE = 512 << 10
FILES_FOR_ONE_TEST = 40
COMPILER_CACHES = {"cupy", "inductor", "triton", "__pycache__", ".git"}


def write_archive(path: Path, rows: list[Row], work: Path) -> None:
    """A folder for each failure, and pytest's own logs. The least useful is what a full archive lacks."""
    unfinished = path.with_suffix(".part")
    with unfinished.open("wb") as file, tarfile.open(fileobj=file, mode="w:gz", compresslevel=6) as archive:
        for name, content in _evidence(rows, work):
            is_full = file.tell() + 2 * LARGEST_FILE > LARGEST_ARCHIVE
            if is_full:
                name, content = "FULL.txt", f"There was no room for {name} and what follows it.\n".encode()
            member = tarfile.TarInfo(f"failures/{name}")
            member.size, member.mtime = len(content), time.time()
            archive.addfile(member, io.BytesIO(content))
            if is_full:
                break
    unfinished.replace(path)


def _evidence(rows: list[Row], work: Path) -> Iterator[tuple[str, bytes]]:
    started = [row for row in rows if row.outcome == "failed" or (row.is_bad and row.folder)]
    folders = {
        f"{number:03}-" + re.sub(r"[^\w.-]+", "_", row.name, flags=re.ASCII)[:120]: row
        for number, row in enumerate(started, 1)
    }
    for name, row in folders.items():
        report = f"{row.name} ({row.phase}): {row.outcome}: {row.note}\n\n{row.details}"
        yield f"{name}/report.txt", _both_ends(io.BytesIO(report.encode(errors="backslashreplace")))
    files = [(log.name, log) for log in sorted(work.glob("*.log"))]
    for name, row in folders.items():
        if row.folder:
            files += [(f"{name}/{log.relative_to(row.folder)}", log) for log in _logs_in(row.folder)]
    for name, path in files:
        try:
            with path.open("rb") as file:
                yield name, _both_ends(file)
        except OSError as error:
            yield name, f"{error}\n".encode()


def _logs_in(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, children, names in os.walk(folder):
        children[:] = sorted(set(children) - COMPILER_CACHES)
        found += (Path(parent, name) for name in sorted(names))
    plain = [path for path in found if path.is_file() and not path.is_symlink()]
    return sorted(plain, key=lambda path: path.suffix != ".jsonl")[:FILES_FOR_ONE_TEST]


def _both_ends(file: io.BufferedIOBase) -> bytes:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= LARGEST_FILE:
        return file.read()
    head = file.read(LARGEST_FILE // 2)
    file.seek(size - LARGEST_FILE // 2)
    return head + f"\n[{size - LARGEST_FILE} bytes left out]\n".encode() + file.read(LARGEST_FILE // 2)
