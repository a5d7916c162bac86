"""Starts a command with a deadline, and finds and ends every process that comes of it."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from .stacks import dump_stacks

# Once set, whatever is running is ended as if its time were up.
interrupted = threading.Event()


def run_until(
    command: Sequence[str], log: Path, folder: Path, environment: Mapping[str, str], deadline: float
) -> int | None:
    """Its status, or None if time.monotonic() reached `deadline` first. Its stacks are then in `log`."""
    token = uuid.uuid4().hex
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, "GPU_CHECK_COMMAND": token},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            while process.poll() is None and time.monotonic() < deadline and not interrupted.wait(0.05):
                pass
            status = process.poll()
            if status is None and not interrupted.is_set():
                output.write(dump_stacks(family(process.pid, token), environment).encode())
            return status
        finally:
            # A process that was left behind could hold the GPU's memory through the next phase.
            kill(family(process.pid if process.poll() is None else None, token))
            process.kill()
            # One that is stuck inside the driver does not die.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)


def family(ancestor: int | None, token: str) -> list[int]:
    """`ancestor` and its descendants. Orphans are known by `token` in their environment."""
    parents, found = {}, {ancestor} if ancestor else set()
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parents[int(folder.name)] = int((folder / "stat").read_bytes().rpartition(b")")[2].split()[1])
            if token.encode() in (folder / "environ").read_bytes():
                found.add(int(folder.name))
    while children := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= children
    return sorted(found - {os.getpid()})


def kill(pids: list[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.kill(pid, signal.SIGKILL)
