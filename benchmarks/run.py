"""Measures what nanwatch costs, and prints Markdown. Each figure is a median, with the least and the most."""

from __future__ import annotations

import argparse
import math
import re
import signal
import sys
import time
import traceback
from pathlib import Path

from bench import Bench, Measurement
from gpu_costs import GPU_COSTS
from host_costs import HOST_COSTS
from table import Table

# With a budget, one measurement that hangs must leave time for the others.
LARGEST_SHARE = 0.45
SIMULATED = "SIMULATED GPU: this shows that the benchmarks run, and no figure below is a GPU's"


class OutOfTimeError(Exception):
    pass


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, required=True, help="the folder with bin/, lib/ and benchmarks/")
    add("--python", help="a Python with CUDA PyTorch; without one its rows are not measured")
    add("--repeats", type=int, default=5)
    add("--only", default="", metavar="REGEX", help="the measurements whose names match")
    add("--budget", type=float, default=math.inf, metavar="SECONDS", help="end by then")
    add("--results", type=Path, metavar="DIR", help="keep the table, and the output of what failed, here")
    add("--heading", default="", metavar="TEXT", help="goes above the table")
    table = parser.add_mutually_exclusive_group()
    table.add_argument("--gpu", action="store_true", help="the table that needs a GPU")
    table.add_argument(
        "--miniature", action="store_true", help="that table in miniature, on the simulated GPU"
    )
    options = parser.parse_args()
    if options.repeats < 1 or not options.budget > 0:
        parser.error("--repeats and --budget must be above 0")
    known = GPU_COSTS if options.gpu or options.miniature else HOST_COSTS
    try:
        options.measurements = [each for each in known if re.search(options.only, each.name)]
        if options.results:
            options.results.mkdir(parents=True, exist_ok=True)
    except (re.error, OSError) as error:
        parser.error(f"{'--results' if isinstance(error, OSError) else '--only'}: {error}")
    if not options.measurements:
        parser.error(f"--only matches none of these: {'; '.join(each.name for each in known)}")
    return options


def attempt(measurement: Measurement, bench: Bench, seconds: float) -> str:
    """If it fails, adds a row that says so, and returns the evidence."""

    def give_up(*_: object) -> None:
        raise OutOfTimeError(f"still running after {seconds:.0f} s")

    signal.signal(signal.SIGALRM, give_up)
    trace = ""
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, 0 if math.isinf(seconds) else seconds)
            measurement.measure(bench)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except Exception as error:  # even a slip in reading a program's output must not cost the other rows
        bench.table.remark(measurement.name, f"FAILED: {error}")
        trace = traceback.format_exc()
    finally:
        records = bench.close_programs()
    return f"=== {measurement.name}\n{records}\n{trace}\n" if trace else ""


def main() -> int:
    options = parse_options()
    deadline = time.monotonic() + options.budget
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the programs are ended
    heading = "\n".join(filter(None, (options.heading, SIMULATED if options.miniature else "")))
    bench = Bench(options, Table(heading, options.results and options.results / "benchmarks.md"))
    log = options.results and options.results / "benchmark-failures.txt"
    if log:
        log.unlink(missing_ok=True)

    incomplete, evidence = [], ""
    for measurement in options.measurements:
        seconds = deadline - time.monotonic()
        if measurement is not options.measurements[-1]:
            seconds = min(seconds, options.budget * LARGEST_SHARE)
        if measurement.needs_pytorch and not bench.python:
            bench.table.remark(measurement.name, "not measured: no PyTorch")
        elif seconds <= 0:
            bench.table.remark(measurement.name, "not measured: out of time")
            incomplete.append(measurement.name)
        elif failure := attempt(measurement, bench, seconds):
            incomplete.append(measurement.name)
            evidence += failure
            if log:
                log.write_text(evidence, encoding="utf-8")
    if evidence:
        print(f"\nThe output of what failed is in {log}" if log else f"\n{evidence}", file=sys.stderr)
    if incomplete:
        print(f"FAILED or out of time: {'; '.join(incomplete)}", file=sys.stderr)
    return int(bool(incomplete))


if __name__ == "__main__":
    sys.exit(main())
