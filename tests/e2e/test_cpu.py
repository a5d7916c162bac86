"""--devices cpu: the same cases, on PyTorch's CPU tensors and with no GPU."""

import json

import pytest
from harness import PYTHON, TESTS, fields_of, needs_pytorch, place

pytestmark = [needs_pytorch, pytest.mark.slow]
EXPECTED = json.loads((TESTS / "cases/expected.json").read_text())
QUICK = ("sqrt_grad_zero", "masked_softmax_row", "fp16_adam_eps", "train_transformer", "empty_reused_block")
# On the CPU nothing shows that tolist() has read a tensor, so these are listed at exit.
ONLY_LISTED = ("fp64_negative_variance", "inplace_strided_view", "hidden_by_nan_to_num")


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["name"], marks=[pytest.mark.long] * (case["name"] not in QUICK))
        for case in EXPECTED
    ],
)
def test_a_case_has_the_same_outcome_on_the_cpu(watch, case):
    script = TESTS / "cases" / case["kind"] / f"{case['name']}.py"
    result = watch([PYTHON, script], "--devices", "gpu,cpu", env={"CASE_DEVICE": "cpu"}, simulate=False)
    if case["kind"] == "healthy":
        assert (result.status, result.stdout) == (0, "ok\n"), result.stderr
        assert result.summary["unchecked"] == 0 < result.summary["checked"], result.stderr
    elif case["name"] in ONLY_LISTED:
        assert result.status == 0 and f"{script.name}:{case['lines'][0]}" in result.stderr
    else:
        assert place(result.origin["site"])[1] in case["lines"], result.stderr
        assert "[device=cpu," in result.stderr


def test_each_device_has_its_own_file(script):
    result = script("torch_process.py", "on_both_devices", "--devices", "gpu,cpu", "--mode", "CHECK_ALL")
    on_cpu = [fields_of(line) for line in (result.logs / "worker_cpu").read_text().splitlines()]
    assert [(line["device"], line["op"]) for line in on_cpu] == [("cpu", "aten::fill_")] * 3 + [
        ("cpu", "aten::addmm")
    ]
    assert (on_cpu[-1]["numel"], on_cpu[-1]["mean"]) == ("8", "4.000000e+00")
    assert [fields_of(line)["op"] for line in result.worker_lines] == [
        "aten::copy_",
        "aten::exp",
        "aten::sum",
    ]
