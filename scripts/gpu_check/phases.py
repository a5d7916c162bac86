"""Which tests run when, beside which others, and for how long."""

from __future__ import annotations

import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .options import Options
from .processes import interrupted, run_until
from .rows import Row
from .suite import Suite

SMOKE_TESTS = "tests/e2e/test_smoke.py"
# Each worker's programs hold a CUDA context, and most of them PyTorch.
MOST_WORKERS = 16
# Beyond one test's limit. With the default of 60 s, and 8 s for a dump of stacks, the phase ends within 90 s.
SMOKE_TESTS_EXTRA_SECONDS = 10
SMOKE_EXTRA_SECONDS = 21


@dataclass
class Phase:
    paths: list[str]
    marker: str  # an expression for pytest's -m
    is_parallel: bool
    weight: float  # its claim on the time that is left, against those of the phases after it


PHASES = {
    "smoke": Phase([SMOKE_TESTS], "", is_parallel=True, weight=0),  # its limit is fixed
    "parallel": Phase(
        ["tests/e2e", "tests/scan/on_device.py", f"--ignore={SMOKE_TESTS}"], "not serial", True, weight=6
    ),
    "serial": Phase(["tests/e2e"], "serial", is_parallel=False, weight=3),
    # Several of them time things.
    "probes": Phase(["tests/probes"], "", is_parallel=False, weight=2),
}


@dataclass
class Runner:
    bundle: Path
    work: Path
    options: Options
    environment: dict[str, str]
    deadline: float  # on the clock of time.monotonic()

    def run(self, name: str) -> list[Row]:
        start = time.monotonic()
        if start >= self.deadline or interrupted.is_set():
            return [Row(name, f"the {name} phase", "unfinished", "not started")]
        if name == "smoke":
            limit = start + self.options.timeout
            rows = self._tests(name, min(self.deadline, limit + SMOKE_TESTS_EXTRA_SECONDS))
            return rows + self._step_cost(min(self.deadline, limit + SMOKE_EXTRA_SECONDS))
        to_come = self.options.phases[self.options.phases.index(name) :]
        share = PHASES[name].weight / sum(PHASES[other].weight for other in to_come)
        return self._tests(name, start + share * (self.deadline - start))

    def benchmark_command(self, *arguments: str) -> list[str]:
        python = self.environment.get("TEST_PYTORCH_PYTHON")
        command = [sys.executable, "-B", str(self.bundle / "benchmarks/run.py"), "--build", str(self.bundle)]
        command += ["--miniature", "--repeats", "1"] if self.options.simulate else ["--gpu"]
        return [*command, *(["--python", python] if python else []), *arguments]

    def _tests(self, name: str, deadline: float) -> list[Row]:
        phase = PHASES[name]
        markers = filter(None, (phase.marker, "not slow" if self.options.quick else ""))
        arguments = [*phase.paths, "-m", " and ".join(markers), "-k", self.options.filter]
        workers = min(MOST_WORKERS, len(os.sched_getaffinity(0))) if phase.is_parallel else 0
        suite = Suite(name, arguments, workers, self.options.timeout)
        return suite.run(self.bundle, self.work, self.environment, deadline)

    def _step_cost(self, deadline: float) -> list[Row]:
        """One of the benchmarks. It comes after the tests, so that it has the machine to itself."""
        if self.options.filter or self.options.quick:
            return []
        row, log, start = Row("smoke", "step_cost", "passed"), self.work / "step_cost.log", time.monotonic()
        if "TEST_PYTORCH_PYTHON" not in self.environment:
            return [Row(row.phase, row.name, "skipped", "no PyTorch")]
        command = self.benchmark_command("--only", "^step$")
        status = run_until(command, log, self.bundle, self.environment, deadline)
        output = log.read_text(errors="replace")
        cells = re.findall(r"^\| (.*) \| (.*) \|$", output, re.MULTILINE)[1:]
        text = "; ".join(f"{what} {figure}" for what, figure in cells)
        if status == 0 and cells:
            row.figure = f"simulated: {text}" if self.options.simulate else text
        else:
            row.outcome, row.details = "failed", output
            row.reason = "out of time" if status is None else text or f"status {status}"
        row.seconds = time.monotonic() - start
        return [row]
