"""What is compiled at run time runs on the simulated GPU, and shows its PTX only if it would on hardware."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

NANWATCH = os.environ.get("TEST_NANWATCH", "")
pytestmark = [
    pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set"),
    pytest.mark.skipif(not shutil.which("ptxas"), reason="no CUDA toolkit is on the PATH"),
]


@pytest.mark.parametrize("compiler", ["nvrtc", "nvjitlink", "ptxas", "driver"])
@pytest.mark.parametrize(("major", "options"), [(9, []), (12, []), (9, ["-lineinfo"])])
def test_a_cubin_runs_and_shows_its_ptx_only_on_request(compiler, major, options):
    program = [sys.executable, Path(__file__).with_name("compile_and_load.py"), compiler, *options]
    done = subprocess.run(
        [NANWATCH, "run", "--simulate", "--", *program],
        env={**os.environ, "NANWATCH_ENABLE": "0", "SIMGPU_CAPABILITY": f"{major}0"},
        capture_output=True,
        text=True,
    )
    assert done.stdout == f"{major} ELF 42 {bool(options)}\n", done.stderr
