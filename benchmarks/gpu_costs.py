"""What only a GPU can tell. On the simulated one it all runs in miniature, to show that it works."""

from __future__ import annotations

from functools import partial
from typing import Any

from bench import HELD_BACK, HERE, UNWATCHED, Bench, Measurement, ProgramError


def scale(bench: Bench) -> list[str]:
    return ["miniature"] if bench.simulate else []


def bytes_to_scan(bench: Bench) -> int:
    return 1 << (16 if bench.simulate else 30)


def scans(bench: Bench) -> list[dict[str, Any]]:
    return bench.costs("bandwidth", BENCHMARK_BYTES=str(bytes_to_scan(bench)), **UNWATCHED)


def step(bench: Bench) -> None:
    """The quickest answer to what nanwatch costs: three copies of GPT-2 start together, and take turns."""
    steps, turns = (1, 1) if bench.simulate else (5, 3)
    command = [bench.python, "-W", "ignore", HERE / "models.py", "gpt2", "turns", steps, *scale(bench)]
    bare = bench.start(command, **UNWATCHED)
    watched = {cupti: bench.start(command, "--cupti", cupti) for cupti in ("off", "on")}
    failures: dict[str, ProgramError] = {}
    ratios: dict[str, list[float]] = {cupti: [] for cupti in watched}
    seconds = []
    # The first turn is not counted, since the others are still starting then.
    for _ in range(1 + turns):
        seconds.append(bare.next_figures()[0])
        for cupti in sorted(watched.keys() - failures):
            try:
                ratios[cupti].append(watched[cupti].next_figures()[0] / seconds[-1])
            except ProgramError as error:
                failures[cupti] = error
    bench.table.row("GPT-2 step, bare", (1e3 * each for each in seconds[1:]), " ms")
    for cupti in sorted(watched.keys() - failures):
        summary = watched[cupti].finish()[1]
        share = f"{summary['checked'] / summary['launches']:.0%} checked"
        bench.table.row(f"over bare, CUPTI {cupti}, {share}", ratios[cupti][1:], "x")
    for cupti, failure in failures.items():
        raise ProgramError(f"with CUPTI {cupti}, {failure}")


def bandwidth(bench: Bench) -> None:
    every_run = scans(bench)
    for dtype in dict.fromkeys(run["label"] for run in every_run):
        runs = [run for run in every_run if run["label"] == dtype]
        bench.table.row(f"Scan bandwidth, {dtype}", (run["scan"] for run in runs), " GB/s")
        bench.table.row("over a copy's", (run["scan"] / run["copy"] for run in runs), "x")
        rivalled = [run for run in runs if "scalar" in run]
        bench.table.row("over the scalar kernel's", (run["scan"] / run["scalar"] for run in rivalled), "x")


def isfinite(bench: Bench) -> None:
    rivals, _ = bench.script("models.py", "isfinite", bytes_to_scan(bench), *scale(bench), **UNWATCHED)
    every_run = scans(bench)
    # Both list the types in the same order, and PyTorch has only the first four.
    for dtype, rival in zip(dict.fromkeys(run["label"] for run in every_run), rivals):
        ratios = (run["scan"] / rival for run in every_run if run["label"] == dtype)
        bench.table.row(f"Scan bandwidth over `torch.isfinite(x).all()`, {dtype}", ratios, "x")


def launch(cupti: str, bench: Bench) -> None:
    command = [bench.build / "benchmarks/runtime_launches"]
    times = (float(bench.run(command, "--cupti", cupti, **HELD_BACK)[0]) for _ in range(bench.repeats))
    bench.table.row(f"Host time for a launch, CUPTI {cupti}", times, " ns")


def model(name: str, way: str, bench: Bench) -> None:
    size = [1 if bench.simulate else 10, *scale(bench)]
    (bare, _), _ = bench.script("models.py", name, way, *size, **UNWATCHED)
    bench.table.row(f"{name}, {way}, bare", [1e3 * bare], " ms")
    (watched, all_steps), summary = bench.script("models.py", name, way, *size)
    bench.table.row("watched, over bare", [watched / bare], "x")
    bytes_per_second = 1e9 * max(run["copy"] for run in scans(bench))
    floor = 1 + summary["scanned_bytes"] / all_steps / bytes_per_second / bare
    bench.table.row("its floor: bytes scanned over bandwidth", [floor], "x")
    if way == "eager":
        (anomaly, _), _ = bench.script("models.py", name, "anomaly", *size, **UNWATCHED)
        bench.table.row("under `detect_anomaly`", [anomaly / bare], "x")


# The quick ones come first, since the time may run out.
GPU_COSTS = [
    Measurement("step", step, needs_pytorch=True),
    Measurement("bandwidth", bandwidth),
    *(Measurement(f"launch, CUPTI {cupti}", partial(launch, cupti)) for cupti in ("off", "on")),
    Measurement("isfinite", isfinite, needs_pytorch=True),
    *(
        Measurement(f"{name}, {way}", partial(model, name, way), needs_pytorch=True)
        for way in ("eager", "compiled")
        for name in ("gpt2", "resnet")
    ),
]
