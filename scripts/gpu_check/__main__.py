"""Runs nanwatch's tests on a GPU, in phases: smoke (within 90 s), parallel, serial and probes."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .archive import write_archive
from .device import NoDeviceError
from .frameworks import Framework
from .machine import Machine
from .options import Options, parse_options
from .phases import PHASES, Runner
from .processes import interrupted
from .rows import Row, totals
from .summary import format_summary
from .table import format_junit, format_table

BUNDLE = Path(__file__).resolve().parents[2]
USAGE_STATUS = 2
# Some remote runners keep only the last 12,000 characters.
MOST_CHARACTERS = 11_500
# Of the budget: for the last dump of stacks, and the archive.
CLOSING_SECONDS = 15


class Console:
    """Prints, and counts how much."""

    room = MOST_CHARACTERS

    def say(self, text: str) -> None:
        text = text.encode("ascii", "replace").decode()
        print(text, flush=True)
        self.room -= len(text) + 1


def describe_run(options: Options, device: str, frameworks: list[Framework]) -> list[str]:
    revision = BUNDLE / "REVISION"
    lines = [
        f"SIMULATED GPU ({device}): no figure below is a GPU's" if options.simulate else f"GPU: {device}",
        *map(str, frameworks),
    ]
    if revision.exists():
        lines.append(f"Bundle of {revision.read_text().strip()}")
    if options.settings:
        lines.append("Settings: " + " ".join(map("=".join, options.settings.items())))
    if ignored := sorted(name for name in os.environ if name.startswith("NANWATCH_")):
        lines.append(f"Ignored, since settings are passed with --set: {', '.join(ignored)}")
    return lines


def missing_frameworks(options: Options, frameworks: list[Framework]) -> list[Row]:
    """Half of the tests need PyTorch, so on a GPU a run without it proves too little to pass."""
    rows = []
    for framework in frameworks:
        is_needed = bool(os.environ.get(framework.variable))
        advice = ""
        if framework.name == "PyTorch":
            is_needed = (is_needed or not options.simulate) and not options.no_pytorch
            advice = f"Set {framework.variable}, or give --no-pytorch. "
        if is_needed and not framework.python:
            rows.append(Row("setup", framework.name, "failed", advice + framework.problem))
    return rows


def save(results: Path, work: Path, heading: list[str], rows: list[Row]) -> None:
    (results / "table.txt").write_text("\n".join([*heading, "", format_table(rows), ""]), encoding="utf-8")
    (results / "junit.xml").write_bytes(format_junit(rows))
    if any(row.is_bad for row in rows):
        write_archive(results / "failures.tar.gz", rows, work)
    else:
        (results / "failures.tar.gz").unlink(missing_ok=True)


def run_tests(runner: Runner, results: Path, heading: list[str], rows: list[Row], console: Console) -> int:
    received: list[int] = []

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        interrupted.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, on_signal)

    for phase in runner.options.phases:
        start = time.monotonic()
        # A file that cannot be imported fails in each phase that looks at it.
        known = {row.name for row in rows if "." not in row.name and row.name != "pytest"}
        new = [row for row in runner.run(phase) if row.name not in known]
        rows = rows + new
        heading = [*heading, f"{phase}: {totals(new)}, in {time.monotonic() - start:.0f} s"]
        console.say(heading[-1])
        # After each phase, in case the machine is taken away in the next.
        save(results, runner.work, heading, rows)

    has_passed = any(row.outcome == "passed" for row in rows)
    is_good = has_passed and not any(row.is_bad for row in rows)
    closing = [f"Results: {results / 'table.txt'}"]
    if (results / "failures.tar.gz").exists():
        closing.append(f"Logs and stacks of the failures: {results / 'failures.tar.gz'}")
    if "TEST_PYTORCH_PYTHON" not in runner.environment:
        closing.append("PYTORCH'S TESTS WERE SKIPPED")
    if not has_passed:
        closing.append("No test passed" if rows else "No test was selected")
    closing.append(f"{'OK' if is_good else 'NOT OK'}: {totals(rows)}")
    ending = "\n".join(closing)
    console.say(format_summary(rows, console.room - len(ending) - 2) + "\n" + ending)
    return 128 + received[0] if received else int(not is_good)


def run_benchmarks(runner: Runner, results: Path, heading: list[str]) -> int:
    seconds = max(1, round(runner.deadline - time.monotonic()))
    arguments = [f"--results={results}", f"--budget={seconds}", f"--only={runner.options.filter}"]
    command = runner.benchmark_command(*arguments, "--heading=" + "\n".join(heading))
    with subprocess.Popen(command, env=runner.environment) as process:
        # It has programs of its own to end.
        signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        return process.wait()


def main() -> int:
    options = parse_options(__doc__, list(PHASES))
    start = time.monotonic()
    deadline = start + options.budget - min(CLOSING_SECONDS, options.budget / 4)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))

    machine = Machine(BUNDLE, options, deadline)
    if complaint := machine.complaint_about_settings():
        print(f"gpu-check: --set: {complaint}", file=sys.stderr)
        return USAGE_STATUS
    try:
        device = machine.describe_device()
    except NoDeviceError as error:
        advice = "" if options.simulate else ". --simulate runs the same tests on the simulated GPU"
        print(f"gpu-check: {error}{advice}", file=sys.stderr)
        return 1
    try:
        results = options.make_results_folder()
    except OSError as error:
        print(f"gpu-check: cannot make the folder for the results: {error}", file=sys.stderr)
        return USAGE_STATUS

    frameworks = machine.find_frameworks()
    missing = missing_frameworks(options, frameworks)
    heading = [*describe_run(options, device, frameworks), f"Ready after {time.monotonic() - start:.0f} s"]
    # Outside the results, which may be limited in their number of files.
    with tempfile.TemporaryDirectory(prefix="gpu-check-work-") as folder:
        work = Path(folder)
        runner = Runner(BUNDLE, work, options, machine.test_environment(frameworks, work), deadline)
        console = Console()
        if not options.benchmarks:
            console.say("\n".join(heading))
            return run_tests(runner, results, heading, missing, console)
        status = run_benchmarks(runner, results, heading)
        for row in missing:
            console.say(f"FAILED: {row.name}: {row.reason}")
        return status or int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
