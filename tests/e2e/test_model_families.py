"""Thinning and looking back on models of transformers, against a run that scans everything."""

import pytest
from harness import PYTHON, TESTS, needs_pytorch, skip_without_imports_of

pytestmark = [needs_pytorch, pytest.mark.slow]
PROGRAM = TESTS / "programs/real_libraries/model_families.py"
WHOLE, THINNED, BETWEEN_SAMPLES = ("--scan-up-to", "all"), ("--scan-up-to", "0"), ("--every", "1000000")
MODELS = [
    ("decode", "qwen3"),
    *(pytest.param("decode", family, marks=pytest.mark.long) for family in ("gpt_neox", "phi")),
    *(
        pytest.param("train", family, marks=pytest.mark.long)
        for family in ("bloom", "gpt_neox", "mamba", "mixtral", "olmo2", "opt", "qwen3")
    ),
]


@pytest.fixture
def run_model(watch):
    skip_without_imports_of(PROGRAM)
    return lambda arguments, options: watch(
        [PYTHON, "-W", "ignore", PROGRAM, *arguments], "--ptx", "0", *options
    )


def operator_of(named):
    return named["op"], named.get("library_site")


@pytest.mark.parametrize("scenario, family", MODELS)
def test_a_healthy_model_is_all_checked(run_model, scenario, family):
    run = run_model([scenario, family, "none"], THINNED)
    run.assert_all_checked_and_clean()
    assert run.summary["inferred"] > 0


@pytest.mark.parametrize("scenario, family", MODELS)
def test_an_overflow_is_named_alike(run_model, scenario, family):
    whole, thinned, between = (
        run_model([scenario, family, "layer"], options).origin
        for options in (WHOLE, THINNED, BETWEEN_SAMPLES)
    )
    assert whole["library_site"] and operator_of(thinned) == operator_of(whole)
    assert operator_of(whole) in map(operator_of, [between, *between.get("other_suspects", [])])
