"""The PyTorch programs in tests/cases: each fault stops at its line, and no healthy one stops."""

import json

import pytest
from harness import PYTHON, TESTS, needs_pytorch, place

pytestmark = needs_pytorch
CASES = TESTS / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
# The healthy programs that have other non-finite values than masks, and where those come from.
HARMLESS_BIRTHS = {
    "gradscaler_skipped_step": {"computed"},
    "guarded_zero_division": {"computed"},
    "nan_missing_values": {"input"},
    "norm_std_at_zero": {"computed"},
    "own_loss_scaling": {"computed"},
    "saturating_sigmoid": {"computed"},
    "skips_bad_batch": {"computed"},
}


def cases(kind):
    return [
        pytest.param(
            case, ptx, id=f"{case['name']}-ptx{ptx}", marks=[pytest.mark.slow] * (number > 0 or ptx == "0")
        )
        for number, case in enumerate(case for case in EXPECTED if case["kind"] == kind)
        for ptx in "10"
    ]


def script_of(case):
    return CASES / case["kind"] / f"{case['name']}.py"


def assert_is_the_expected_birth(birth, case):
    file, line = place(birth["site"])
    assert file == script_of(case).name and line in case["lines"]
    assert birth["op"].removeprefix("aten::").rstrip("_") in case["ops"]
    assert birth["num_" + case["value"]] > 0
    for key in ("phase", "dtype", "numel", "num_nan", "num_inf"):
        assert birth[key] == case[key], key


@pytest.mark.parametrize("case, ptx", cases("faulty"))
def test_a_fault_is_traced_to_its_line(watch, case, ptx):
    run = watch([PYTHON, script_of(case)], "--ptx", ptx)
    if case["outcome"] == "listed":
        assert run.status == 0, run.stderr
        (birth,) = run.events("birth")
    else:
        birth = run.origin
        assert run.finding["escape"]["rule"] == case["rule"]
    assert_is_the_expected_birth(birth, case)
    # A fault that GradScaler hides is there on every step, and is reported once the scale has fallen to 1.
    assert birth["step"] == case["step"] or case["rule"] == "scale"
    assert "{}:{}".format(*place(birth["site"])) in run.stderr


@pytest.mark.parametrize("case, ptx", cases("healthy"))
def test_a_healthy_program_runs_to_its_end(watch, case, ptx):
    run = watch([PYTHON, script_of(case)], "--ptx", ptx)
    assert (run.status, run.stdout) == (0, "ok\n"), run.stderr
    assert run.events("finding") == []
    assert run.summary["unchecked"] == 0 < run.summary["launches"]
    causes = {birth["cause"] for birth in run.events("birth")} - {"constant"}
    assert causes == HARMLESS_BIRTHS.get(case["name"], set()), run.stderr
    if case["name"] not in HARMLESS_BIRTHS:
        run.assert_quiet()
