"""Runs the scan kernel's tests, the hardware probes and the end-to-end tests, and prints a table."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .device import NoDeviceError
from .machine import Machine
from .suite import Suite, run_together
from .table import format_table

BUNDLE = Path(__file__).resolve().parents[2]
BUDGET_SECONDS = 475
PROBES_SHARE = 0.4
# Each worker's programs hold a CUDA context, and most of them PyTorch.
MOST_WORKERS = 12
LOG_LINES_SHOWN = 40


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="gpu-check", description=__doc__, allow_abbrev=False)
    parser.add_argument("--simulate", action="store_true", help="run on the simulated GPU")
    parser.add_argument("--quick", action="store_true", help="leave out the tests that are marked slow")
    parser.add_argument("--benchmarks", action="store_true", help="run the benchmarks instead of the tests")
    parser.add_argument("--results", type=Path, metavar="DIR", help="keep logs, XML and the table here")
    parser.add_argument(
        "--budget", type=int, default=BUDGET_SECONDS, metavar="SECONDS", help="end by then (%(default)s)"
    )
    return parser.parse_args()


def pytest_suite(name: str, results: Path, quick: bool, workers: int) -> Suite:
    folder, report = BUNDLE / "tests" / name, results / f"{name}.xml"
    command = [sys.executable, "-B", "-m", "pytest", str(folder), f"--junitxml={report}", "--verbose"]
    command += ["-p", "no:cacheprovider", "-p", "xdist.plugin", "-n", str(workers)]
    return Suite(name, folder, command + (["-m", "not slow"] if quick else []), report)


def scan_suite(machine: Machine, results: Path, quick: bool) -> Suite:
    program, report = BUNDLE / "tests/bin/scan_test", results / "scan.xml"
    command = machine.on_device(program, f"--gtest_output=xml:{report}")
    return Suite("scan", program, command + (["--gtest_filter=-*Slow*"] if quick else []), report)


def main() -> int:
    options = parse_options()
    start = time.monotonic()
    deadline = start + options.budget
    signal.signal(
        signal.SIGTERM, lambda number, _: sys.exit(128 + number)
    )  # so that the suites are ended too

    machine = Machine(BUNDLE, options.simulate, deadline)
    try:
        device = machine.describe_device()
    except NoDeviceError as error:
        advice = "" if options.simulate else ". --simulate runs the same tests on the simulated GPU"
        print(f"gpu-check: {error}{advice}", file=sys.stderr)
        return 1
    pytorch = machine.find_pytorch()
    heading = (
        f"SIMULATED GPU ({device}): no figure below is a GPU's" if options.simulate else f"GPU: {device}",
        f"PyTorch {pytorch.version} ({pytorch.python})"
        if pytorch
        else "No PyTorch for this device was found",
    )
    if options.benchmarks:
        print(*heading, sep="\n", flush=True)
        command = [sys.executable, "-B", str(BUNDLE / "benchmarks/run.py"), "--build", str(BUNDLE)]
        command += ["--miniature", "--repeats", "1"] if options.simulate else ["--gpu"]
        command += ["--python", pytorch.python] if pytorch else []
        return subprocess.call(command, env=machine.test_environment(pytorch))
    results = (options.results or Path(tempfile.mkdtemp(prefix="gpu-check-"))).absolute()
    results.mkdir(parents=True, exist_ok=True)
    print(f"gpu-check: running, with logs in {results}", file=sys.stderr)

    environment = machine.test_environment(pytorch)
    workers = min(MOST_WORKERS, len(os.sched_getaffinity(0)))
    probes = pytest_suite("probes", results, options.quick, workers=0)
    others = [
        scan_suite(machine, results, options.quick),
        pytest_suite("e2e", results, options.quick, workers),
    ]
    # The probes time things, so they have the machine to themselves.
    probes_deadline = min(deadline, time.monotonic() + options.budget * PROBES_SHARE)
    rows = run_together([probes], BUNDLE, environment, probes_deadline)
    rows += run_together(others, BUNDLE, environment, deadline)

    failed = {row.name.partition(":")[0] for row in rows if row.outcome == "failed"}
    for suite in (probes, *others):
        if suite.name in failed and suite.log.exists():
            lines = suite.log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
            print(f"--- the end of {suite.log}", *lines, sep="\n", file=sys.stderr)
    table = "\n".join([*heading, "", f"{format_table(rows)}, in {time.monotonic() - start:.0f} s"])
    (results / "table.txt").write_text(table + "\n")
    print(table)
    return 0 if not failed and any(row.outcome == "passed" for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
