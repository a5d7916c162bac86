"""Says where processes are stuck: py-spy gives Python's frames, and eu-stack the native ones."""

from __future__ import annotations

import contextlib
import shutil
import subprocess
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

LONGEST_DUMP_SECONDS = 8
PYTHON_STACKS = ["py-spy", "dump", "--nonblocking", "--full-filenames", "--pid"]
NATIVE_STACKS = ["eu-stack", "--module", "-n", "48", "--pid"]


def dump_stacks(pids: list[int], environment: Mapping[str, str]) -> str:
    deadline = time.monotonic() + LONGEST_DUMP_SECONDS
    # Or elfutils would wait for a server of debug information.
    offline = {**environment, "DEBUGINFOD_URLS": ""}
    with ThreadPoolExecutor(max(1, len(pids))) as pool:
        return "".join(pool.map(lambda pid: _describe(pid, offline, deadline), pids))


def _describe(pid: int, environment: Mapping[str, str], deadline: float) -> str:
    folder = Path("/proc", str(pid))
    lines = [f"\n=== process {pid}: {_read(folder / 'cmdline')}"]
    # This much needs no right to trace, and works on a thread that is stuck inside the driver.
    with contextlib.suppress(OSError):
        for thread in sorted((folder / "task").iterdir()):
            state = _read(thread / "stat").rpartition(") ")[2][:1]
            lines.append(f"thread {thread.name} {_read(thread / 'comm')}: {state} {_read(thread / 'wchan')}")
    is_python = "python" in _read(folder / "maps")
    for tool in [PYTHON_STACKS, NATIVE_STACKS] if is_python else [NATIVE_STACKS]:
        lines.append(_output([*tool, str(pid)], environment, deadline))
    return "\n".join(lines) + "\n"


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").replace("\0", " ").strip()
    except OSError:
        return ""


def _output(command: list[str], environment: Mapping[str, str], deadline: float) -> str:
    if not shutil.which(command[0], path=environment.get("PATH")):
        return f"{command[0]} is not installed"
    try:
        output = subprocess.run(
            command,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=max(0, deadline - time.monotonic()),
        ).stdout
    except subprocess.TimeoutExpired as late:
        output = (late.stdout or b"") + f"{command[0]} ran out of time".encode()
    except OSError as error:
        return f"{command[0]}: {error}"
    return output.decode(errors="replace").rstrip()
