"""Measures what nanwatch costs, and prints Markdown. Each figure is a median, with the least and the most."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
UNWATCHED = {"NANWATCH_ENABLE": "0"}
# The simulated GPU then runs nothing until it is waited for.
HELD_BACK = {"SIMGPU_DELAY_MS": "86400000"}
WARM_UP = 5
STEPS = 20  # of training, in each repeat


def row(what: str, figures: Iterable[float], unit: str = "") -> None:
    ordered = sorted(figures)
    if not ordered:
        print(f"| {what} | not measured |", flush=True)
        return
    least, median, most = (
        f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
        for value in (ordered[0], statistics.median(ordered), ordered[-1])
    )
    print(f"| {what} | {median}{unit} ({least} to {most}) |", flush=True)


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
            )

    def next_figures(self) -> list[float]:
        """Sends it a line, and reads one back."""
        assert self.process.stdout
        print(file=self.process.stdin, flush=True)
        return [float(word) for word in (self.process.stdout.readline() or self.finish()[0]).split()]

    def finish(self) -> tuple[str, dict[str, Any]]:
        """What it printed, and nanwatch's summary of it."""
        printed = self.process.communicate()[0]
        complaint = (self.logs / "stderr").read_text()[-2000:]
        events = [
            json.loads(line) for log in self.logs.glob("*.jsonl") for line in log.read_text().splitlines()
        ]
        shutil.rmtree(self.logs)
        if self.process.returncode != 0:
            raise SystemExit(
                f"{' '.join(self.words)} ended with status {self.process.returncode}:\n{complaint}"
            )
        return printed, next((event for event in events if event["event"] == "summary"), {})


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.build: Path = options.build
        self.python: str | None = options.python
        self.repeats: int = options.repeats
        self.simulate: bool = not options.gpu

    def start(self, command: Sequence[object], *options: object, **variables: str) -> Program:
        launcher = [self.build / "bin/nanwatch", "run", *["--simulate"] * self.simulate, *options]
        return Program(launcher, command, variables)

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


def launches(bench: Bench) -> None:
    checked = bench.costs("launch/2")
    row("The driver's own time for two launches", (run["bare_ns"] for run in checked), " ns")
    row("Added to each checked launch", (run["added_ns"] for run in checked), " ns")
    row("and later, to read and judge its result", (run["reading_ns"] for run in checked), " ns")
    row("Heap allocations for each checked launch", (run["allocations"] for run in checked))
    row(
        "System calls for each checked launch",
        (run["system_calls"] for run in checked if "system_calls" in run),
    )
    row(
        "Added outside the step window",
        (run["added_ns"] for run in bench.costs("launch/1", "--steps", "9")),
        " ns",
    )
    preloaded = {"LD_PRELOAD": str(bench.build / "lib/libnanwatch.so"), **UNWATCHED}
    row(
        "Added with `NANWATCH_ENABLE=0`",
        (run["added_ns"] for run in bench.costs("launch/1", **preloaded)),
        " ns",
    )
    threads = bench.costs("two_threads")
    row("Launch rate of two threads over one", (run["speedup"] for run in threads), "x")
    row("and of the driver alone", (run["bare_speedup"] for run in threads), "x")
    lookups = bench.costs("lookup")
    row("Lookup, 10^5 live buffers over 10^4, with 1,000 in use", (run["ratio"] for run in lookups), "x")
    row("and with all in use, at random", (run["ratio_over_all"] for run in lookups), "x")


def start_up(bench: Bench) -> None:
    def seconds(**variables: str) -> float:
        start = time.perf_counter()
        for _ in range(50):
            subprocess.run(["/bin/true"], env=variables, check=True)
        return (time.perf_counter() - start) / 50

    library = str(bench.build / "lib/libnanwatch.so")
    row(
        "Added to `/bin/true`",
        (1e3 * (seconds(LD_PRELOAD=library) - seconds()) for _ in range(bench.repeats)),
        " ms",
    )
    if not bench.python:
        return
    step = (
        "import torch; m = torch.nn.Linear(8, 8).cuda(); m(torch.ones(8).cuda()).sum().backward();"
        "torch.optim.SGD(m.parameters()).step(); torch.cuda.synchronize()"
    )
    command = [bench.python, "-c", step]
    row(
        "`import torch` and the first step, over bare",
        (bench.seconds(command) / bench.seconds(command, **UNWATCHED) for _ in range(bench.repeats)),
        "x",
    )


def training_step(bench: Bench) -> None:
    # The rivals wait for the GPU all the time, so their kernels are not run at all.
    no_kernels = {"SIMGPU_EXECUTE": "0", **UNWATCHED}
    ways = {
        "bare": ("bare", UNWATCHED),
        "watched": ("bare", {}),
        "outside": ("bare", {"NANWATCH_DEBUG_STEP": "99999"}),
        "no kernels": ("bare", no_kernels),
        "anomaly": ("anomaly", no_kernels),
        "dispatch": ("dispatch", no_kernels),
    }
    script = [bench.python, "-W", "ignore", HERE / "training_step.py"]
    programs = {
        name: bench.start([*script, way], **HELD_BACK, **variables) for name, (way, variables) in ways.items()
    }
    # They take turns, step by step, so that the machine's drift hits all alike.
    steps = [
        {name: program.next_figures() for name, program in programs.items()}
        for _ in range(WARM_UP + STEPS * bench.repeats)
    ][WARM_UP:]
    summary = {name: program.finish()[1] for name, program in programs.items()}["watched"]

    def ratios(way: str, base: str) -> Iterable[float]:
        each = [step[way][0] / step[base][0] for step in steps]
        return (statistics.median(each[first : first + STEPS]) for first in range(0, len(each), STEPS))

    row("A launch-bound training step, over bare", ratios("watched", "bare"), "x")
    row("and outside the step window, where operators are only followed", ratios("outside", "bare"), "x")
    row("and under `detect_anomaly`", ratios("anomaly", "no kernels"), "x")
    row("and under a `TorchDispatchMode` checker", ratios("dispatch", "no kernels"), "x")
    row("Scan launches for each launch of that step", [summary["scan_launches"] / summary["launches"]])
    row("Host memory added to that run", [(steps[-1]["watched"][1] - steps[-1]["bare"][1]) / 2**20], " MiB")


def on_the_gpu(bench: Bench) -> None:
    size, steps, scale = (1 << 16, 1, ["miniature"]) if bench.simulate else (1 << 30, 10, [])
    scans = bench.costs("bandwidth", BENCHMARK_BYTES=str(size), **UNWATCHED)
    isfinite = bench.script("models.py", "isfinite", size, *scale, **UNWATCHED)[0] if bench.python else []
    for number, dtype in enumerate(dict.fromkeys(run["label"] for run in scans)):
        runs = [run for run in scans if run["label"] == dtype]
        row(f"Scan bandwidth, {dtype}", (run["scan"] for run in runs), " GB/s")
        row("over a copy's", (run["scan"] / run["copy"] for run in runs), "x")
        row("over the scalar kernel's", (run["scan"] / run["scalar"] for run in runs if "scalar" in run), "x")
        row(
            "over `torch.isfinite(x).all()`",
            (run["scan"] / rival for run in runs for rival in isfinite[number : number + 1]),
            "x",
        )
    for cupti in ("on", "off"):
        command = [bench.build / "benchmarks/runtime_launches"]
        row(
            f"Host time for a launch, CUPTI {cupti}",
            (float(bench.run(command, "--cupti", cupti, **HELD_BACK)[0]) for _ in range(bench.repeats)),
            " ns",
        )

    bandwidth = 1e9 * max(run["copy"] for run in scans)
    for model in ("resnet", "gpt2") if bench.python else ():
        for way in ("eager", "compiled"):
            (bare, _), _ = bench.script("models.py", model, way, steps, *scale, **UNWATCHED)
            (watched, all_steps), summary = bench.script("models.py", model, way, steps, *scale)
            row(f"{model}, {way}, over bare", [watched / bare], "x")
            row(
                "its floor: bytes scanned over bandwidth",
                [1 + summary["scanned_bytes"] / all_steps / bandwidth / bare],
                "x",
            )
            if way == "eager":
                row(
                    "under `detect_anomaly`",
                    [bench.script("models.py", model, "anomaly", steps, *scale, **UNWATCHED)[0][0] / bare],
                    "x",
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--build", type=Path, required=True, help="the folder with bin/, lib/ and benchmarks/"
    )
    parser.add_argument("--python", help="a Python with CUDA PyTorch; without one its rows are left out")
    parser.add_argument("--repeats", type=int, default=5)
    table = parser.add_mutually_exclusive_group()
    table.add_argument("--gpu", action="store_true", help="the table that needs a GPU")
    table.add_argument(
        "--miniature", action="store_true", help="that table in miniature, on the simulated GPU"
    )
    options = parser.parse_args()
    bench = Bench(options)
    if options.miniature:
        print("SIMULATED GPU: this shows that the benchmarks run, and no figure below is a GPU's\n")
    print("| What | Measured |\n|---|---|")
    if options.gpu or options.miniature:
        on_the_gpu(bench)
        return
    launches(bench)
    start_up(bench)
    if bench.python:
        training_step(bench)


main()
