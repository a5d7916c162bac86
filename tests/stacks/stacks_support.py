"""Finds and runs the built programs of these tests."""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent


def built(name: str) -> Path:
    return Path(os.environ["TEST_NANWATCH"]).resolve().parents[1] / "tests" / "stacks" / name


PYTORCH = os.environ.get("TEST_PYTORCH_PYTHON", "")
needs_pytorch = pytest.mark.skipif(not PYTORCH, reason="TEST_PYTORCH_PYTHON is not set")


def run(*command: object, status: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = {
        **os.environ,
        "STACKS_PROBE": str(built("libstacks_probe.so")),
        "PYTHONPATH": str(HERE),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "",
        "PYTHONUTF8": "1",
        **variables,
    }
    arguments = [str(part) for part in command]
    result = subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=300)
    assert result.returncode == status, result.stderr
    return result


def run_script(
    python: str, folder: Path, source: str, status: int = 0, **variables: str
) -> subprocess.CompletedProcess[str]:
    """The script's first line imports the probe, so `source` starts on line 2."""
    script = folder / "script.py"
    script.write_text("from stack_probe import *\n" + textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return run(python, script, status=status, **variables)
