"""The command line."""

from __future__ import annotations

import argparse
import itertools
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Seconds on a GPU, and on the simulated one. A borrowed machine often allows a command ten minutes.
BUDGET = (560, 3600)
TIMEOUT = (60, 600)


@dataclass
class Options:
    simulate: bool
    quick: bool
    benchmarks: bool
    no_pytorch: bool
    phases: list[str]
    filter: str
    settings: dict[str, str]
    results: Path | None
    budget: int
    timeout: int

    def make_results_folder(self) -> Path:
        folder = self.results or self._folder_under_out() or Path(tempfile.mkdtemp(prefix="gpu-check-"))
        folder.mkdir(parents=True, exist_ok=True)
        return folder.absolute()

    def _folder_under_out(self) -> Path | None:
        """A second run in the same job must not overwrite the evidence of the first."""
        if not (out := os.environ.get("OUT")):
            return None
        taken = "benchmarks.md" if self.benchmarks else "table.txt"
        folders = (Path(out, f"run{number}" if number > 1 else "") for number in itertools.count(1))
        return next(folder for folder in folders if not (folder / taken).exists())


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of seconds above 0")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.startswith("NANWATCH_"):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NANWATCH_NAME=VALUE")
    return name, value


def parse_options(description: str, phases: Sequence[str]) -> Options:
    parser = argparse.ArgumentParser(prog="gpu-check", description=description, allow_abbrev=False)
    add = parser.add_argument
    add("--simulate", action="store_true", help="run on the simulated GPU")
    add("--quick", action="store_true", help="leave out the tests that are marked slow")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--phase", action="append", choices=phases, help="run only this phase; repeatable")
    what.add_argument("--benchmarks", action="store_true", help="run the benchmarks instead of the tests")
    add(
        "-k",
        "--filter",
        default="",
        metavar="EXPRESSION",
        help="run only the tests that match, as pytest's -k does; for benchmarks, a regular expression",
    )
    add(
        "--set",
        action="append",
        type=_setting,
        default=[],
        metavar="NANWATCH_NAME=VALUE",
        help="a setting for every test, which a test's own options override; repeatable",
    )
    add("--no-pytorch", action="store_true", help="skip PyTorch's tests; on a GPU their absence is a failure")
    add("--results", type=Path, metavar="DIR", help="keep the results here ($OUT, else a temporary folder)")
    add("--budget", type=_seconds, metavar="SECONDS", help="end by then ({}; simulated, {})".format(*BUDGET))
    add(
        "--timeout",
        type=_seconds,
        metavar="SECONDS",
        help="for one test ({}; simulated, {})".format(*TIMEOUT),
    )
    given = parser.parse_args()
    return Options(
        simulate=given.simulate,
        quick=given.quick,
        benchmarks=given.benchmarks,
        no_pytorch=given.no_pytorch,
        phases=[phase for phase in phases if phase in (given.phase or phases)],
        filter=given.filter,
        settings=dict(given.set),
        results=given.results,
        budget=given.budget or BUDGET[given.simulate],
        timeout=given.timeout or TIMEOUT[given.simulate],
    )
