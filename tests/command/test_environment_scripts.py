"""The scripts that install other people's software refuse bad input before they install anything."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["framework-env", "theano"], "'theano' is no framework"),
        (["framework-env"], "Usage:"),
        (["test-versions", "latest"], "'latest' is no version of PyTorch"),
        (["test-versions", "--driver"], "--driver needs a version"),
    ],
)
def test_bad_input_is_named(tmp_path, command, words):
    variables = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run([SCRIPTS / command[0], *command[1:]], env=variables, capture_output=True, text=True)
    assert done.returncode != 0 and done.stdout == "" and words in done.stderr
    assert list(tmp_path.iterdir()) == []
