"""Over PyTorch's own operator database, nanwatch counts what is really there, and changes nothing."""

import json
import subprocess
from collections import defaultdict

import pytest
from harness import PYTHON, TESTS, fields_of, needs_pytorch

pytestmark = [needs_pytorch, pytest.mark.slow, pytest.mark.time_limit(150)]

# These write their result piece by piece, so no one line describes it. The script checks it whole.
ASSEMBLED = {
    "as_strided_scatter", "block_diag", "constant_pad_nd", "diag_embed", "diagflat", "diagonal_scatter",
    "nn.functional.bilinear", "nn.functional.pad.circular", "nn.functional.pad.constant", "select_scatter",
}  # fmt: skip


def logged_counts(stderr):
    counts, current = defaultdict(list), ""
    for line in stderr.splitlines():
        if line.startswith("@@"):
            current = line[3:]
        elif line.startswith("[PRECISION]"):
            fields = fields_of(line)
            counts[current].append([int(fields.get(key, 0)) for key in ("numel", "num_nan", "num_inf")])
    return counts


@pytest.mark.parametrize(
    "part, least", [(("7", "40"), 20), pytest.param((), 200, marks=pytest.mark.long)], ids=["slice", "all"]
)
def test_counts_agree_and_results_are_unchanged(watch, tmp_path, record_property, part, least):
    if subprocess.run([PYTHON, "-c", "import expecttest"], capture_output=True).returncode != 0:
        pytest.skip("PyTorch's operator database needs the package expecttest")

    def sweep(name, *options, **variables):
        command = [PYTHON, "-W", "ignore", TESTS / "programs" / "torch_sweep.py", tmp_path / name, *part]
        # Some samples come in the order of a set.
        run = watch(command, *options, env={"PYTHONHASHSEED": "0", **variables})
        assert run.status == 0, run.stderr[-2000:]
        return run, [json.loads(line) for line in (tmp_path / name).read_text().splitlines()]

    _, bare = sweep("bare", NANWATCH_ENABLE="0")
    run, watched = sweep("watched", "--mode", "CHECK_ALL", "--ptx", "0")
    assert watched == bare

    logged = logged_counts(run.stderr)
    written = {
        op["op"]: [
            (truth, logged[f"{op['op']} {number}"])
            for number, sample in enumerate(op["runs"])
            for truth in sample["counts"]
        ]
        for op in watched
        if "runs" in op
    }
    disagreeing = {
        op for op, results in written.items() if any(truth not in lines for truth, lines in results)
    }
    compared = [op for op, results in written.items() if results]
    record_property(
        "figure", f"{len(compared)} operators compared, {len(written)} run, {len(watched)} in all"
    )
    assert disagreeing - ASSEMBLED == set()
    assert len(compared) >= least
