"""Runs a test under every supported version of Python that is installed."""

import subprocess
import sys
from pathlib import Path

import pytest

VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.14"]


def find_pythons():
    script = Path(__file__).resolve().parents[1] / "scripts" / "python-versions"
    # The bundle for a GPU machine has no such script.
    if not script.exists():
        return {version_of(sys.executable): sys.executable}
    paths = subprocess.check_output([script, "--found-only"], text=True, stderr=subprocess.DEVNULL)
    return {version_of(path): path for path in paths.splitlines()}


def version_of(python):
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
