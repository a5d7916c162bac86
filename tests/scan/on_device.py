"""Each case of scan_test as a test of its own, for scripts/gpu-check. In a checkout, CTest runs them."""

import os
import re
import subprocess
from pathlib import Path

import pytest

NANWATCH = Path(os.environ["TEST_NANWATCH"])
PROGRAM = NANWATCH.parents[1] / "tests/bin/scan_test"
SIMULATOR = ["env", "NANWATCH_ENABLE=0", NANWATCH, "run", "--simulate", "--"]


def cases():
    listing = subprocess.check_output([PROGRAM, "--gtest_list_tests"], text=True)
    suite = ""
    for line in listing.splitlines():
        if line.startswith(" "):
            yield suite + line.split()[0]
        else:
            suite = line.split()[0]


@pytest.mark.parametrize("case", list(cases()))
def test_scan(case):
    prefix = SIMULATOR if os.environ.get("TEST_SIMULATE") == "1" else []
    done = subprocess.run([*prefix, PROGRAM, f"--gtest_filter={case}"], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0, done.stdout.partition(f"] {case}\n")[2] + done.stderr
    if skip := re.search(r": Skipped\n(.*)", done.stdout):
        pytest.skip(skip[1])
    assert "[  PASSED  ] 1 test." in done.stdout
