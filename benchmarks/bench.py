"""Runs the programs that are measured."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from table import Table

HERE = Path(__file__).resolve().parent
UNWATCHED = {"NANWATCH_ENABLE": "0"}
# Only the first step is a sample.
BETWEEN_SAMPLES = ("--every", "1000000")
# The simulated GPU then runs nothing until it is waited for.
HELD_BACK = {"SIMGPU_DELAY_MS": "86400000"}
STDERR_KEPT = 20_000


class ProgramError(Exception):
    pass


class Program:
    """A command that is running under nanwatch."""

    def __init__(
        self, launcher: Sequence[object], command: Sequence[object], variables: dict[str, str]
    ) -> None:
        self.logs = Path(tempfile.mkdtemp())
        self.words = [str(word) for word in (*launcher, "--output-dir", self.logs, "--", *command)]
        with (self.logs / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                self.words,
                env={**os.environ, **variables},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                text=True,
                start_new_session=True,
            )

    @property
    def stderr(self) -> str:
        return (self.logs / "stderr").read_text(errors="replace")[-STDERR_KEPT:]

    def ask(self) -> None:
        """Sends it a line."""
        assert self.process.stdin
        # Past the buffer, which would fail again at each flush if the program has died.
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")

    def answer(self) -> list[float]:
        assert self.process.stdout
        return [float(word) for word in (self.process.stdout.readline() or self.finish()[0]).split()]

    def next_figures(self) -> list[float]:
        self.ask()
        return self.answer()

    def finish(self) -> tuple[str, dict[str, Any]]:
        """What it printed, and nanwatch's summary of it."""
        printed = self.process.communicate()[0]
        if self.process.returncode != 0:
            last_line = self.stderr.strip().rpartition("\n")[2]
            raise ProgramError(f"status {self.process.returncode}: {last_line}")
        events = [
            json.loads(line) for log in self.logs.glob("*.jsonl") for line in log.read_text().splitlines()
        ]
        return printed, next((event for event in events if event["event"] == "summary"), {})

    def close(self) -> str:
        """Ends it and its children if need be, and returns its command line and its stderr."""
        status = self.process.poll()
        if status is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            # One that is stuck inside the driver does not die.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(3)
        ending = "still running" if status is None else f"status {status}"
        record = f"$ {shlex.join(self.words)}\n{self.stderr}({ending})\n"
        shutil.rmtree(self.logs, ignore_errors=True)
        return record


class Bench:
    def __init__(self, options: argparse.Namespace, table: Table) -> None:
        self.build: Path = options.build
        self.python: str | None = options.python
        self.repeats: int = options.repeats
        self.simulate: bool = not options.gpu
        self.table = table
        self.programs: list[Program] = []

    def start(self, command: Sequence[object], *options: object, **variables: str) -> Program:
        launcher = [self.build / "bin/nanwatch", "run", *["--simulate"] * self.simulate, *options]
        self.programs.append(Program(launcher, command, variables))
        return self.programs[-1]

    def close_programs(self) -> str:
        """Ends those that have been started, and returns what they had to say."""
        programs, self.programs = self.programs, []
        return "\n".join([program.close() for program in programs])

    def run(
        self, command: Sequence[object], *options: object, **variables: str
    ) -> tuple[str, dict[str, Any]]:
        return self.start(command, *options, **variables).finish()

    def costs(self, name: str, *options: object, **variables: str) -> list[dict[str, Any]]:
        command = [
            self.build / "benchmarks/costs",
            f"--benchmark_filter=^{name}",
            f"--benchmark_repetitions={self.repeats}",
            "--benchmark_format=json",
        ]
        runs = json.loads(self.run(command, "--cupti", "off", *options, **HELD_BACK, **variables)[0])[
            "benchmarks"
        ]
        return [run for run in runs if run["run_type"] == "iteration"]

    def script(self, name: str, *arguments: object, **variables: str) -> tuple[list[float], dict[str, Any]]:
        printed, summary = self.run([self.python, "-W", "ignore", HERE / name, *arguments], **variables)
        return [float(word) for word in printed.split()], summary

    def seconds(self, command: Sequence[object], **variables: str) -> float:
        start = time.perf_counter()
        self.run(command, **variables)
        return time.perf_counter() - start


@dataclass
class Measurement:
    """A few rows that stand or fall together."""

    name: str
    measure: Callable[[Bench], None]
    needs_pytorch: bool = False
