"""What nanwatch costs the host, measured over the simulated GPU."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from bench import BETWEEN_SAMPLES, HELD_BACK, HERE, UNWATCHED, Bench, Measurement

WARM_UP = 5
STEPS = 20  # of training, in each repeat
COUNTING = {"SIMGPU_EXECUTE": "0", "SIMGPU_MEMORY": "80G"}
LOGGED_OUTPUT = (
    "[PRECISION] in [device=gpu:0, op=aten::mul, tensor=out0, dtype=fp32], numel=3, num_zero=0, "
    "max=1.000000e+00, min=1.000000e+00, mean=1.000000e+00"
)


def launches(bench: Bench) -> None:
    checked = bench.costs("launch/2")
    bench.table.row("The driver's own time for two launches", (run["bare_ns"] for run in checked), " ns")
    bench.table.row("Added to each checked launch", (run["added_ns"] for run in checked), " ns")
    bench.table.row("and later, to read and judge its result", (run["reading_ns"] for run in checked), " ns")
    bench.table.row(
        "Both, over the driver's own time",
        ((run["added_ns"] + run["reading_ns"]) / run["bare_ns"] for run in checked),
        "x",
    )
    bench.table.row("Heap allocations for each checked launch", (run["allocations"] for run in checked))
    bench.table.row(
        "System calls for each checked launch",
        (run["system_calls"] for run in checked if "system_calls" in run),
    )
    bench.table.row(
        "Added outside the step window",
        (run["added_ns"] for run in bench.costs("launch/1", "--steps", "9")),
        " ns",
    )
    preloaded = {"LD_PRELOAD": str(bench.build / "lib/libnanwatch.so"), **UNWATCHED}
    bench.table.row(
        "Added with `NANWATCH_ENABLE=0`",
        (run["added_ns"] for run in bench.costs("launch/1", **preloaded)),
        " ns",
    )
    threads = bench.costs("two_threads")
    bench.table.row("Launch rate of two threads over one", (run["speedup"] for run in threads), "x")
    bench.table.row("and of the driver alone", (run["bare_speedup"] for run in threads), "x")
    lookups = bench.costs("lookup")
    bench.table.row(
        "Lookup, 10^5 live buffers over 10^4, with 1,000 in use", (run["ratio"] for run in lookups), "x"
    )
    bench.table.row("and with all in use, at random", (run["ratio_over_all"] for run in lookups), "x")


def start_up(bench: Bench) -> None:
    def seconds(**variables: str) -> float:
        start = time.perf_counter()
        for _ in range(50):
            subprocess.run(["/bin/true"], env=variables, check=True)
        return (time.perf_counter() - start) / 50

    library = str(bench.build / "lib/libnanwatch.so")
    bench.table.row(
        "Added to `/bin/true`",
        (1e3 * (seconds(LD_PRELOAD=library) - seconds()) for _ in range(bench.repeats)),
        " ms",
    )


def first_step(bench: Bench) -> None:
    step = (
        "import torch; m = torch.nn.Linear(8, 8).cuda(); m(torch.ones(8).cuda()).sum().backward();"
        "torch.optim.SGD(m.parameters()).step(); torch.cuda.synchronize()"
    )
    command = [bench.python, "-c", step]
    bench.table.row(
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

    bench.table.row("A launch-bound training step, over bare", ratios("watched", "bare"), "x")
    bench.table.row("and outside the step window", ratios("outside", "bare"), "x")
    bench.table.row("and under `detect_anomaly`", ratios("anomaly", "no kernels"), "x")
    bench.table.row("and under a `TorchDispatchMode` checker", ratios("dispatch", "no kernels"), "x")
    bench.table.row(
        "Scan launches for each launch of that step", [summary["scan_launches"] / summary["launches"]]
    )
    bench.table.row(
        "Host memory added to that run", [(steps[-1]["watched"][1] - steps[-1]["bare"][1]) / 2**20], " MiB"
    )


def graph_replay(layers: int, bench: Bench) -> None:
    command = [bench.python, "-W", "ignore", HERE / "graph_replay.py", layers]
    uncaptured = bench.run(command)[1]
    watched = bench.start(command, "--cupti", "off", **HELD_BACK)
    bare = bench.start(command, **HELD_BACK, **UNWATCHED)
    replays = WARM_UP + 2 * bench.repeats
    added = [sum(watched.next_figures()) - sum(bare.next_figures()) for _ in range(replays)][WARM_UP:]
    summary = watched.finish()[1]
    bare.finish()
    # Each replay comes with a kernel that changes the batch, its scan, and the kernel that closes the replay.
    kernels = (summary["launches"] - uncaptured["launches"]) // replays - 1
    nodes = summary["scan_launches"] - uncaptured["scan_launches"] - 2 * replays
    bench.table.row(f"Scan nodes for each of {kernels} captured kernels", [nodes / kernels])
    bench.table.row(
        "Added to a clean replay of them, and to the wait for it", (1e6 * each for each in added), " us"
    )


def counts(name: str, bench: Bench) -> None:
    """A step at full size, as the third less the second. No kernel runs, so no result can spare a scan."""

    def one_step(*options: object) -> tuple[float, int]:
        command = [bench.python, "-W", "ignore", HERE / "models.py", name, "untimed"]
        programs = [bench.start([*command, steps], *options, **COUNTING) for steps in (2, 3)]
        before, after = (program.finish()[1] for program in programs)
        scanned, launches = (after[name] - before[name] for name in ("scanned_bytes", "scan_launches"))
        return scanned / 1e9, launches

    ways = {
        "with `--scan-up-to all`": ("--scan-up-to", "all"),
        "by default": (),
        "between samples": BETWEEN_SAMPLES,
    }
    for way, options in ways.items():
        bench.table.remark(f"A step of {name}, {way}", "{:.2f} GB in {} launches".format(*one_step(*options)))


def rows(bench: Bench) -> None:
    def scanned_in_ten_turns(count: int) -> int:
        before, after = (bench.script("rows.py", "cache", count, turns)[1] for turns in (10, 20))
        return int(after["scanned_bytes"] - before["scanned_bytes"])

    growth = scanned_in_ten_turns(100_000) / scanned_in_ten_turns(10_000)
    bench.table.row("Bytes scanned for a row written and read, with ten times the rows", [growth], "x")
    (added,), _ = bench.script("rows.py", "fill", 300_000, 300_000)
    bench.table.row("Host memory for 300,000 rows written", [added / 2**20], " MiB")


def compare(bench: Bench) -> None:
    def seconds(log: Path) -> float:
        start = time.perf_counter()
        subprocess.run([bench.build / "bin/nanwatch", "compare", log, log], check=True, capture_output=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        logs = {ranks: Path(folder, f"{ranks}.log") for ranks in (1, 256)}
        for ranks, log in logs.items():
            log.write_text("".join(f"[rank{line % ranks}]: {LOGGED_OUTPUT}\n" for line in range(100_000)))
        ratios = [seconds(logs[256]) / seconds(logs[1]) for _ in range(bench.repeats)]
    bench.table.row("`nanwatch compare` on 100,000 lines from 256 ranks, over one", ratios, "x")


HOST_COSTS = [
    Measurement("launches", launches),
    Measurement("start-up", start_up),
    Measurement("first step", first_step, needs_pytorch=True),
    Measurement("training step", training_step, needs_pytorch=True),
    *(
        Measurement(f"replay, {layers} layers", partial(graph_replay, layers), needs_pytorch=True)
        for layers in (12, 120)
    ),
    *(
        Measurement(f"counts, {name}", partial(counts, name), needs_pytorch=True)
        for name in ("resnet", "gpt2")
    ),
    Measurement("rows", rows, needs_pytorch=True),
    Measurement("compare", compare),
]
