"""CuPy and JAX link NVIDIA's runtime statically, so the simulated GPU cannot run them."""

import subprocess
import sys

import pytest
from harness import PYTHON, TESTS, needs_gpu, place, tagged


@needs_gpu
@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--unpool",)], ids=["pooled", "unpooled"])
@pytest.mark.parametrize("framework", ["cupy", "jax"])
def test_a_nan_is_traced_or_said_to_be_unchecked(watch, record_property, framework, options):
    python = PYTHON or sys.executable
    if subprocess.run([python, "-c", f"import {framework}"], capture_output=True).returncode != 0:
        pytest.skip(f"{framework} is not installed")
    run = watch([python, TESTS / "programs/other_frameworks.py", f"in_{framework}"], *options)
    record_property("figure", "status {}, {checked} of {launches} checked".format(run.status, **run.summary))
    if run.status == 0:
        assert run.summary["unchecked"] > 0 and "went unchecked" in run.stderr
    else:
        assert place(run.origin["site"]) == tagged("other_frameworks.py", f"in_{framework}")
