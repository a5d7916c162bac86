"""Runs programs under the real command, on the GPU or on the simulated one, and reads what came of it."""

import functools
import json
import os
import re
import shlex
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
NANWATCH = os.environ.get("TEST_NANWATCH", "")
BUILD = Path(NANWATCH).parent.parent
LIBRARY = BUILD / "lib" / "libnanwatch.so"
PROGRAMS = BUILD / "tests" / "programs"
PYTHON = os.environ.get("TEST_PYTORCH_PYTHON", "")
FRAMEWORK_CASES = TESTS / "cases" / "frameworks"
# Or a framework may ask the network whether it is in a cloud.
OFFLINE = {"NO_GCE_CHECK": "true", "TPU_SKIP_MDS_QUERY": "1"}
SIMULATED = os.environ.get("TEST_SIMULATE") == "1"
STOPPED = 65
GO_ON = ("--mode", "CHECK_NAN_INF")
LIBRARIES = ["accelerate", "diffusers", "lightning", "peft", "torchmetrics", "transformers"]
LONGEST_ECHO = 20_000

needs_pytorch = pytest.mark.skipif(not PYTHON, reason="no CUDA PyTorch: TEST_PYTORCH_PYTHON is not set")
needs_gpu = pytest.mark.skipif(SIMULATED, reason="needs a real GPU")
needs_simulator = pytest.mark.skipif(not SIMULATED, reason="needs the simulated GPU")


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    logs: Path

    def events(self, kind):
        lines = [line for log in self.logs.glob("nanwatch.*.jsonl") for line in log.read_text().splitlines()]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    @property
    def finding(self):
        assert self.status == STOPPED, self.stderr
        return self.event("finding")

    @property
    def origin(self):
        return self.finding["origin"]

    @property
    def summary(self):
        return self.event("summary")

    @property
    def worker_lines(self):
        return (self.logs / "worker_gpu.0").read_text().splitlines()

    def event(self, kind):
        events = self.events(kind)
        assert len(events) == 1, self.stderr
        return events[0]

    @property
    def is_quiet(self):
        return (
            re.fullmatch(r"nanwatch: nothing found in \d+ launch(es)?, all checked\n", self.stderr)
            is not None
        )

    def assert_quiet(self):
        assert self.status == 0 and self.is_quiet, self.stderr
        assert self.summary["unchecked"] == 0 < self.summary["launches"]

    def assert_all_checked_and_clean(self):
        """As assert_quiet, for a program whose libraries may write to stderr too."""
        assert self.status == 0, self.stderr
        assert self.events("finding") == self.events("warning") == [], self.stderr
        assert self.summary["unchecked"] == 0 < self.summary["checked"], self.summary["commonest_unchecked"]

    def assert_no_gaps(self):
        """Every launch was checked, but for those that were still running at a stop."""
        assert self.summary["commonest_unchecked"] == [] and self.summary["checked"] > 0
        assert self.summary["stopped"] or self.summary["unchecked"] == 0

    @property
    def coverage(self):
        """A figure for the table of scripts/gpu-check. It never fails, so that it cannot hide a failure."""
        counts = [
            "{checked} of {launches} launches checked".format(**each) for each in self.events("summary")
        ]
        return ", ".join([f"status {self.status}", *counts])


def run(command, options, logs, env=None, cwd=None, simulate=SIMULATED):
    prefix = [NANWATCH, "run", "--output-dir", logs, *(["--simulate"] if simulate else []), *options, "--"]
    words = [str(word) for word in [*prefix, *command]]
    echo("$ " + shlex.join(["env", *(f"{name}={value}" for name, value in (env or {}).items()), *words]))
    done = subprocess.run(
        words,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=3600 if os.environ.get("TEST_LONG") else 600,
    )
    echo(f"status {done.returncode}\n-- stdout\n{done.stdout}")
    echo(f"-- stderr\n{done.stderr}")
    return Run(done.returncode, done.stdout, done.stderr, logs)


def echo(text):
    """pytest shows this only if the test fails. On a borrowed GPU there may be no second try."""
    if len(text) > LONGEST_ECHO:
        text = f"{text[: LONGEST_ECHO // 2]}\n[...]\n{text[-LONGEST_ECHO // 2 :]}"
    print(text.encode("ascii", "backslashreplace").decode())


def line_of(source, tag):
    """The number of the line that ends in a comment such as `// @tag` or `# @tag`."""
    lines = Path(source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if re.search(rf"(//|#) @{tag}$", line))
    return number


def place(site):
    return Path(site["file"]).name, site["line"]


def python_of(framework):
    """The Python of one of scripts/framework-env's environments. Without it the test is skipped."""
    variable = f"TEST_{re.sub('[-.]', '_', framework).upper()}_PYTHON"
    if not os.environ.get(variable):
        pytest.skip(f"no {framework}: {variable} is not set; scripts/test --frameworks sets it")
    return os.environ[variable]


@functools.cache
def has_module(name):
    """Whether PyTorch's environment has it. A GPU machine may have PyTorch alone."""
    asking = f"import importlib.util; raise SystemExit(not importlib.util.find_spec('{name}'))"
    return subprocess.run([PYTHON, "-c", asking], capture_output=True).returncode == 0


def skip_without(*modules):
    if missing := [name for name in modules if not has_module(name)]:
        pytest.skip(f"{', '.join(missing)}: not installed beside PyTorch")


def skip_without_imports_of(program):
    imported = re.findall(r"^(?:from|import) (\w+)", Path(program).read_text(), re.MULTILINE)
    skip_without(*(name for name in LIBRARIES if name in imported))


def two_ranks():
    """The start of a command that runs a PyTorch script on two ranks of this machine."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [PYTHON, "-m", "torch.distributed.run", *options]


def origin_of(program):
    """The place of the line that ends in `# origin`."""
    lines = Path(program).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith("# origin"))
    return Path(program).name, number


def tagged(program, tag):
    """The place of a tagged line in one of the test programs."""
    return program, line_of(TESTS / "programs" / program, tag)


def fields_of(paddle_line):
    """Reads one of Paddle's lines as its compare_accuracy does."""
    words = re.sub(r"[\[\],]", "", paddle_line).split()
    return dict(word.split("=") for word in words if "=" in word)
