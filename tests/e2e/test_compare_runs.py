"""Our CHECK_ALL logs beside each other, and beside those of the real PaddlePaddle."""

import json
import re
import subprocess

import pytest
from harness import NANWATCH, PYTHON, TESTS, fields_of, needs_pytorch, python_of, run

PROGRAM = TESTS / "programs" / "same_arithmetic.py"
COMPARE_ACCURACY = """
import json, sys, openpyxl, paddle
paddle.amp.debugging.compare_accuracy(*sys.argv[1:])
print(json.dumps(list(openpyxl.load_workbook(sys.argv[3])["worker_gpu.0"].values)))
"""

pytestmark = needs_pytorch


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=600).stdout


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    return [
        run([PYTHON, PROGRAM, "torch", dtype], ["--mode", "CHECK_ALL"], tmp_path_factory.mktemp(dtype))
        for dtype in ("float32", "float16")
    ]


def test_compare_finds_where_fp16_overflows(ours):
    text = output_of(NANWATCH, "compare", *(each.logs for each in ours))
    assert text.startswith("The runs part at aten::exp: A is finite, and B has 1 Inf\n")
    assert re.search(r"A +aten::exp +fp32 +overflows .* 268337 ", text)


@pytest.mark.long
def test_a_healthy_model_agrees_with_itself_on_the_cpu_and_in_fp16(watch):
    model = [PYTHON, TESTS / "programs" / "torch_small_model.py"]
    on_cpu, on_gpu, in_half = (
        watch(
            [*model, *way], "--mode", "CHECK_ALL", "--devices", "gpu,cpu", env={"NVIDIA_TF32_OVERRIDE": "0"}
        )
        for way in (["cpu"], ["cuda"], ["cuda", "half"])
    )
    for other in (on_cpu, in_half):
        text = output_of(NANWATCH, "compare", on_gpu.logs, other.logs)
        assert int(re.search(r"(\d+) lined up, of which 0 differ", text)[1]) > 100
    assert re.search(r"aten::addmm +6 +0 +0 +0\n", output_of(NANWATCH, "report", in_half.logs, "--all"))


@pytest.mark.long
def test_our_lines_match_paddles_on_the_same_data(ours, tmp_path):
    output_of(python_of("paddle-3"), PROGRAM, "paddle", "float32", tmp_path)
    theirs = (tmp_path / "worker_cpu").read_text().splitlines()
    computed = [line for line in ours[0].worker_lines if "aten::copy_" not in line]
    assert len(computed) == len(theirs) == 4
    for mine, other in zip(computed, theirs):
        assert re.sub(r"=[^],]*", "", mine) == re.sub(r"=[^],]*", "", other)
        mine, other = fields_of(mine), fields_of(other)
        assert mine["dtype"] == other["dtype"]
        for name in mine.keys() - {"device", "op", "tensor", "dtype"}:
            assert float(mine[name]) == pytest.approx(float(other[name]), rel=1e-6, nan_ok=True)

    agreement = output_of(NANWATCH, "compare", tmp_path, ours[0].logs, "--tolerance", "1e-6")
    assert "4 lined up, of which 0 differ; 0 only in A, 0 only in B" in agreement
    assert output_of(NANWATCH, "compare", tmp_path, ours[1].logs).startswith("The runs part at aten::exp")


@pytest.mark.long
def test_paddles_compare_accuracy_reads_our_logs(ours, tmp_path):
    printed = output_of(
        python_of("paddle-3"), "-c", COMPARE_ACCURACY, ours[0].logs, ours[1].logs, tmp_path / "sheet.xlsx"
    )
    rows = json.loads(printed.splitlines()[-1])[2:]
    assert len(rows) == len(ours[1].worker_lines)
    assert [op for op, _, _, is_flagged, *_ in rows if is_flagged == "1"] == ["aten::exp", "aten::log"]
    (grown,) = (row for row in rows if row[0] == "aten::exp")
    assert (grown[4], float(grown[5]), grown[9], grown[10]) == (
        "fp32",
        pytest.approx(268337.3),
        "fp16",
        "inf",
    )
