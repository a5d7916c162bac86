"""What earlier releases stored still opens, and today's logs keep their fields.

releases/COMMIT holds what that release wrote, on the simulated GPU, for the commands in RUNS.
"""

import json
import subprocess

import pytest
from harness import NANWATCH, PROGRAMS, PYTHON, TESTS, Run, fields_of, needs_pytorch, needs_simulator

TRAIN = TESTS.parent / "examples" / "train.py"
FAILURES = PROGRAMS / "failures"
RUNS = {
    "train": ([PYTHON, TRAIN], "--mode", "CHECK_ALL"),
    "plain": ([FAILURES, "plain"],),
    "illegal_address": ([FAILURES, "illegal_address"],),
    "rejected": ([FAILURES, "rejected"],),
    "stuck": ([FAILURES, "stuck"], "--stall-seconds", "1"),
}

pytestmark = [
    needs_simulator,
    pytest.mark.parametrize(
        "release", sorted((TESTS / "e2e/releases").iterdir()), ids=lambda path: path.name
    ),
]


def output_of(*arguments):
    done = subprocess.run([NANWATCH, *arguments], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def fields_in(value, path=""):
    """The path and JSON type of everything in a value, at any depth."""
    fields = set() if value is None else {(path, type(value).__name__)}
    if isinstance(value, dict):
        fields.update(*(fields_in(item, f"{path}.{name}") for name, item in value.items()))
    elif isinstance(value, list):
        fields.update(*(fields_in(item, f"{path}[]") for item in value))
    return fields


def logged_fields(folder):
    (log,) = folder.glob("nanwatch.*.jsonl")
    events = map(json.loads, log.read_text().splitlines())
    return set().union(*(fields_in(event, event["event"]) for event in events))


@pytest.mark.parametrize(
    "name, phrases",
    [
        ("train", ["an Inf born in step 0", "train.py:17", "division by zero", "36 of 36 launches"]),
        ("plain", ["536,870,912 bytes", "failures.cu:38", "200.0 MiB in 1 allocation"]),
        ("illegal_address", ["CUDA_ERROR_ILLEGAL_ADDRESS", "failures.cu:96", "1 of 3 launches"]),
        ("rejected", ["cudaErrorInvalidConfiguration", "failures.cu:112", "failures.cu:113"]),
        ("stuck", ["stalled for 1 s: the GPU has finished none"]),
    ],
)
def test_report_reads_its_event_log(release, name, phrases):
    text = output_of("report", release / name)
    assert [phrase for phrase in phrases if phrase not in text] == [], text


@pytest.mark.parametrize(
    "name", [pytest.param("train", marks=needs_pytorch), *sorted(RUNS.keys() - {"train"})]
)
def test_the_event_log_keeps_its_fields(watch, release, name):
    assert logged_fields(release / name) - logged_fields(watch(*RUNS[name]).logs) == set()


@needs_pytorch
def test_its_worker_file_agrees_with_todays(watch, release):
    stored, today = Run(0, "", "", release / "train"), watch(*RUNS["train"])
    assert [[*fields_of(line)] for line in today.worker_lines] == [
        [*fields_of(line)] for line in stored.worker_lines
    ]
    computed = [line for line in stored.worker_lines if "aten::copy_" not in line]
    agreement = f"{len(computed)} lined up, of which 0 differ; 0 only in A, 0 only in B"
    assert agreement in output_of("compare", stored.logs, today.logs)
