"""The three ways to put a program under nanwatch, with the real library."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, LIBRARY, NANWATCH, SIMULATED, STOPPED, TESTS, Run

pytestmark = pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")

EXAMPLE = BUILD / "examples" / "pow_gradient"
DOCKERFILE = (TESTS.parent / "examples" / "Dockerfile").read_text()
ENTRYPOINT = json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.MULTILINE)[1])
# The simulated GPU alone, as a machine's driver would be there before nanwatch is.
MACHINE = [NANWATCH, "run", "--simulate"] if SIMULATED else []
WAYS = {
    "run": ["nanwatch", "run"],
    "nested": ["nanwatch", "run", "nanwatch", "run"],
    "preload": ["sh", "-c", f'LD_PRELOAD="{LIBRARY}:$LD_PRELOAD" exec "$@"', "sh"],
    "entrypoint": ENTRYPOINT,
    "script": ["sh", "-c", 'eval "$(nanwatch env)"; exec "$@"', "sh"],
}


def start(way, logs, *command):
    variables = {
        "PATH": f"{Path(NANWATCH).parent}:{os.environ['PATH']}",
        "LD_PRELOAD": "libanl.so.1",
        "NANWATCH_ENABLE": "0",
        "NANWATCH_OUTPUT_DIR": str(logs),
    }
    words = [*MACHINE, "env", "-u", "NANWATCH_ENABLE", *WAYS[way], *command]
    done = subprocess.run(words, env={**os.environ, **variables}, capture_output=True, text=True, timeout=300)
    return Run(done.returncode, done.stdout, done.stderr, logs)


@pytest.mark.parametrize("way", WAYS)
def test_the_nan_is_found_once(way, tmp_path):
    run = start(way, tmp_path, EXAMPLE)
    assert (run.status, run.origin["op"]) == (STOPPED, "pow_gradient")
    assert run.stderr.count("Stopped with status") == 1


@pytest.mark.parametrize("way", WAYS)
def test_another_preload_is_kept_and_a_missing_command_gives_127(way, tmp_path):
    assert "libanl" in start(way, tmp_path, "cat", "/proc/self/maps").stdout
    assert start(way, tmp_path, "no-such-program").status == 127
