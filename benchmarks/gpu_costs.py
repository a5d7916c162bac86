"""What only a GPU can tell. On the simulated one it all runs in miniature, to show that it works."""

from __future__ import annotations

import math
import os
from functools import partial
from typing import Any

from bench import BETWEEN_SAMPLES, HELD_BACK, HERE, UNWATCHED, Bench, Measurement, Program, ProgramError

TURNS = 3


def scale(bench: Bench) -> list[str]:
    return ["miniature"] if bench.simulate else []


def bytes_to_scan(bench: Bench) -> int:
    return 1 << (16 if bench.simulate else 30)


def scans(bench: Bench) -> list[dict[str, Any]]:
    return bench.costs("bandwidth", BENCHMARK_BYTES=str(bytes_to_scan(bench)), **UNWATCHED)


def take_turns(bench: Bench, name: str, bare: Program, others: dict[str, Program]) -> None:
    """Rows for one step, bare and in other ways. A way that fails costs only its own row."""
    failures: dict[str, ProgramError] = {}

    def answer_of(way: str) -> float:
        try:
            return math.nan if way in failures else others[way].answer()[0]
        except ProgramError as error:
            failures[way] = error
            return math.nan

    # They load and compile together, in a turn that is not counted.
    for program in (bare, *others.values()):
        program.ask()
    bare.answer()
    for way in others:
        answer_of(way)
    seconds = []
    ratios: dict[str, list[float]] = {way: [] for way in others}
    for _ in range(min(bench.repeats, TURNS)):
        seconds.append(bare.next_figures()[0])
        for way in [way for way in others if way not in failures]:
            others[way].ask()
            ratios[way].append(answer_of(way) / seconds[-1])
    bench.table.row(f"{name}, bare", (1e3 * each for each in seconds), " ms")
    for way in [way for way in others if way not in failures]:
        summary = others[way].finish()[1]
        share = f", {summary['checked'] / summary['launches']:.0%} checked" if summary else ""
        bench.table.row(f"over bare, {way}{share}", ratios[way], "x")
    for way, failure in failures.items():
        raise ProgramError(f"with {way}, {failure}")


def model_command(bench: Bench, name: str, way: str, steps: int) -> list[object]:
    return [
        bench.python,
        "-W",
        "ignore",
        HERE / "models.py",
        name,
        way,
        1 if bench.simulate else steps,
        *scale(bench),
    ]


def step(bench: Bench) -> None:
    """The quickest answer to what nanwatch costs."""
    command = model_command(bench, "gpt2", "eager", 5)
    bare = bench.start(command, **UNWATCHED)
    watched = {f"CUPTI {cupti}": bench.start(command, "--cupti", cupti) for cupti in ("off", "on")}
    take_turns(bench, "GPT-2 step", bare, watched)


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
    command = model_command(bench, name, way, 100 if way == "graphed" else 10)
    bare, others = bench.start(command, **UNWATCHED), {"watched": bench.start(command)}
    if way != "graphed":
        others["between samples"] = bench.start(command, *BETWEEN_SAMPLES)
    if way == "eager":
        others["`detect_anomaly`"] = bench.start(model_command(bench, name, "anomaly", 2), **UNWATCHED)
    take_turns(bench, f"{name}, {way}", bare, others)


def jax_model(bench: Bench) -> None:
    python = os.environ.get("TEST_JAX_PYTHON")
    if not python:
        bench.table.remark("gpt2, JAX", "not measured: TEST_JAX_PYTHON is not set")
        return
    command = [python, HERE / "jax_model.py", 1 if bench.simulate else 10, *scale(bench)]
    # The second keeps JAX from asking the network whether it is on a TPU.
    shared = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TPU_SKIP_MDS_QUERY": "1", "JAX_PLATFORMS": "cuda"}
    bare = bench.start(command, **shared, **UNWATCHED)
    others = {
        "watched": bench.start(command, **shared),
        "between samples": bench.start(command, *BETWEEN_SAMPLES, **shared),
        "XLA's checker": bench.start(command, XLA_FLAGS="--xla_gpu_detect_nan=fail", **shared, **UNWATCHED),
    }
    take_turns(bench, "gpt2, JAX", bare, others)


# The quick ones come first, since the time may run out.
GPU_COSTS = [
    Measurement("step", step, needs_pytorch=True),
    Measurement("bandwidth", bandwidth),
    *(Measurement(f"launch, CUPTI {cupti}", partial(launch, cupti)) for cupti in ("off", "on")),
    Measurement("isfinite", isfinite, needs_pytorch=True),
    Measurement("decoder, graphed", partial(model, "decoder", "graphed"), needs_pytorch=True),
    *(
        Measurement(f"{name}, {way}", partial(model, name, way), needs_pytorch=True)
        for way in ("eager", "compiled")
        for name in ("gpt2", "resnet")
    ),
    Measurement("gpt2, JAX", jax_model),
]
