"""Finds the interpreters and the built programs that these tests run."""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def built(name: str) -> Path:
    return Path(os.environ["TEST_NANWATCH"]).resolve().parents[1] / "tests" / "stacks" / name


def find_pythons() -> dict[str, str]:
    script = HERE.parents[1] / "scripts" / "python-versions"
    paths = subprocess.check_output([script, "--found-only"], text=True, stderr=subprocess.DEVNULL)
    return {version_of(path): path for path in paths.splitlines()}


def version_of(python: str) -> str:
    return subprocess.check_output([python, "-V"], text=True).split()[1].rpartition(".")[0]


PYTHONS = find_pythons()
every_python = pytest.mark.parametrize(
    "python",
    [
        pytest.param(
            PYTHONS.get(version),
            id=version,
            marks=pytest.mark.skipif(version not in PYTHONS, reason="run scripts/python-versions"),
        )
        for version in VERSIONS
    ],
)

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
