"""The faults of tests/cases, moved to a step between the samples of --every."""

import json

import pytest
from harness import (
    OFFLINE,
    PYTHON,
    TESTS,
    needs_pytorch,
    origin_of,
    place,
    python_of,
    skip_without_imports_of,
)

pytestmark = pytest.mark.slow
CASES = TESTS / "cases"
EXPECTED = {case["name"]: case for case in json.loads((CASES / "expected.json").read_text())}
# These reach no point of escape that is scanned between samples: they end in a divisor, a buffer, an
# optimizer's state or a frozen weight, or do no harm at all.
OUT_OF_SIGHT = {
    "adagrad_half_accumulator",
    "adam_fused",
    "codebook_dead_code",
    "dtensor_loaded_shard",
    "hidden_by_nan_to_num",
    "negatives_queue",
    "observation_normaliser",
    "observer_sees_overflow",
    "one_step_schedule",
    "rmsnorm_fp16_silent",
    "sign_elected_merge",
}
# Their line is among the suspects, and is not the first.
NOT_FIRST = {"resumed_momentum"}
QUICK = {
    "exp_overflow",
    "log_zero",
    "masked_softmax_row",
    "missing_target_grad",
    "nan_in_batch",
    "sqrt_grad_zero",
}


def programs(*folders, quick=QUICK):
    found = [program for folder in folders for program in sorted((CASES / folder).glob("*.py"))]
    return [
        pytest.param(program, id=program.stem, marks=[pytest.mark.long] * (program.stem not in quick))
        for program in found
        if program.stem not in OUT_OF_SIGHT
    ]


@pytest.fixture
def between_samples(watch):
    def run_case(program, *options, python=PYTHON):
        command = [python, "-W", "ignore", TESTS / "programs/between_samples.py", program]
        return watch(command, "--every", "1000000", *options, env={"HF_HUB_OFFLINE": "1", **OFFLINE})

    return run_case


def assert_is_named(run, program):
    lines = EXPECTED[program.stem]["lines"] if program.stem in EXPECTED else [origin_of(program)[1]]
    origin = (run.events("warning") + run.events("finding"))[0]["origin"]
    named = [place(each["site"]) for each in [origin, *origin.get("other_suspects", [])] if each["site"]]
    rank = next(
        (rank for rank, (file, line) in enumerate(named) if file == program.name and line in lines), None
    )
    assert rank is not None and (rank > 0) == (program.stem in NOT_FIRST), run.stderr


@needs_pytorch
@pytest.mark.parametrize("program", programs("faulty", "verdicts/stop", "independent/stop"))
def test_a_fault_is_traced(between_samples, program):
    skip_without_imports_of(program)
    assert_is_named(between_samples(program), program)


@pytest.mark.parametrize(
    "framework, name",
    [
        ("jax", "jax_sqrt_grad"),
        ("tensorflow", "tf_function"),
        ("cupy", "cupy_regression"),
        ("numba", "numba_log"),
        pytest.param("tensorflow", "tf_keras", marks=pytest.mark.long),
    ],
)
def test_a_fault_is_traced_in_other_frameworks(between_samples, framework, name):
    program = CASES / f"frameworks/stop/{name}.py"
    assert_is_named(between_samples(program, python=python_of(framework)), program)


@needs_pytorch
@pytest.mark.parametrize(
    "program",
    programs(
        "healthy",
        "verdicts/pass",
        "independent/pass",
        quick={"causal_mask_attention", "gradscaler_skipped_step"},
    ),
)
def test_a_healthy_program_is_not_stopped(between_samples, program):
    skip_without_imports_of(program)
    run = between_samples(program)
    assert (run.status, run.events("finding")) == (0, []), run.stderr
