"""Runs a probe, bare or under nanwatch, and reads what it found."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCES = Path(__file__).parent
NANWATCH = Path(os.environ.get("TEST_NANWATCH", SOURCES.parents[1] / "build/bin/nanwatch")).absolute()
PROGRAMS = NANWATCH.parents[1] / "tests/probes"
PYTORCH_PYTHON = os.environ.get("TEST_PYTORCH_PYTHON")
SIMULATED = os.environ.get("TEST_SIMULATE") == "1"
# scripts/gpu-check has a shorter limit of its own, at which it takes the stacks.
WATCHDOG_SECONDS = 600


@dataclass
class Findings:
    values: dict
    events: list

    def __getitem__(self, name):
        return self.values[name]

    def all(self, kind):
        return [event for event in self.events if event["event"] == kind]

    @property
    def summary(self):
        """Of the process that launched the most: Triton, for one, starts compilers."""
        return max(self.all("summary"), key=lambda summary: summary["launches"])


def bare(*command, **environment):
    return watched(*command, NANWATCH_ENABLE="0", **environment)


def watched(*command, options=(), under=(), **environment):
    """The logs are kept, in a new folder under the current one."""
    folder = Path(tempfile.mkdtemp(prefix="logs", dir=Path.cwd()))
    simulate = ["--simulate"] if SIMULATED else []
    words = [*under, NANWATCH, "run", *simulate, "--output-dir", folder, *options, "--", *command]
    output = _run([str(word) for word in words], environment)
    logs = folder.glob("nanwatch.*.jsonl")
    events = [json.loads(line) for log in logs for line in log.read_text().splitlines()]

    values = {}
    for name, _, value in (line.partition("=") for line in output.splitlines()):
        if name == "skip":
            pytest.skip(value)
        with contextlib.suppress(ValueError):
            values[name] = float(value)
    return Findings(values, events)


def _run(words, environment):
    # pytest shows what is printed here if the test fails.
    print("$", *map("=".join, environment.items()), *words)
    process = subprocess.Popen(
        words,
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    )
    try:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=WATCHDOG_SECONDS)
    finally:
        has_ended = process.poll() is not None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    output, errors = process.communicate()
    print(f"status {process.returncode}\n-- stdout\n{output}\n-- stderr\n{errors}")
    assert has_ended, f"still running after {WATCHDOG_SECONDS} s"
    assert process.returncode == 0, f"status {process.returncode}: {errors[-2000:]}"
    return output
