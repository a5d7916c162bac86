"""Ranks that share one output folder, and what `nanwatch report` says of them."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import (
    BUILD,
    NANWATCH,
    PYTHON,
    SIMULATED,
    TESTS,
    needs_gpu,
    needs_pytorch,
    run,
    tagged,
    two_ranks,
)

EXAMPLE = BUILD / "examples" / "pow_gradient"


def report(logs):
    return subprocess.run([NANWATCH, "report", logs], capture_output=True, text=True, check=True).stdout


def assert_ranks_are_apart(logs, count):
    ranks = [
        {json.loads(line)["rank"] for line in log.read_text().splitlines()} for log in logs.glob("*.jsonl")
    ]
    assert sorted(map(list, ranks)) == [[rank] for rank in range(count)]
    for rank in range(count):
        lines = (logs / f"rank.{rank}" / "worker_gpu.0").read_text().splitlines()
        assert sum("op=pow_gradient" in line for line in lines) == 1
    assert f"ranks 0-{count - 1} bore it" in report(logs)


@needs_pytorch
@pytest.mark.parametrize("backend", ["gloo", pytest.param("nccl", marks=needs_gpu)])
def test_under_torchrun_the_rank_that_bore_the_nan_is_told_from_the_one_that_received_it(watch, backend):
    if backend == "nccl":
        count = subprocess.check_output([PYTHON, "-c", "import torch; print(torch.cuda.device_count())"])
        if int(count) < 2:
            pytest.skip("NCCL needs a GPU for each of the two ranks")
    command = [*two_ranks(), TESTS / "programs" / "torch_ranks.py", backend, 1]
    job = watch(command, env={"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"})
    assert job.status != 0
    first_cause = report(job.logs).split("\n\n")[:2]
    assert first_cause[0].startswith("First cause: an Inf born in step 1") and "(rank 1)" in first_cause[0]
    assert "{}:{}".format(*tagged("torch_ranks.py", "root")) in first_cause[1]
    if not any(finding["rank"] == 0 for finding in job.events("finding")):
        pytest.skip("rank 1 was blamed, but torchrun ended rank 0 before it had logged what it received")
    assert "rank 0 only received it" in first_cause[1]


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no mpirun: scripts/long-test-tools installs it")
@pytest.mark.parametrize(
    "is_outside", [True, False], ids=["nanwatch_starts_mpirun", "mpirun_starts_nanwatch"]
)
def test_under_mpirun_each_rank_has_its_own_lines(tmp_path, is_outside):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3", "-n", "3"]
    simulate = ["--simulate"] if SIMULATED else []
    nanwatch = [NANWATCH, "run", *simulate, "--mode", "CHECK_NAN_INF", "--output-dir", tmp_path]
    command = [*nanwatch, *mpirun] if is_outside else [*mpirun, *nanwatch]
    done = subprocess.run([*command, EXAMPLE], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert_ranks_are_apart(tmp_path, 3)


@pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")
@pytest.mark.parametrize("variable", ["SLURM_PROCID", "HOROVOD_RANK"])
def test_other_launchers_are_known_by_their_variables(tmp_path, variable):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda rank: run([EXAMPLE], [], tmp_path, env={variable: str(rank)}), range(4)))
    assert_ranks_are_apart(tmp_path, 4)
