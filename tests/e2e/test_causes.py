"""The `cause`, `cure`, `samples` and `launch` rows, and kernels that lose a NaN in an integer."""

import pytest
from harness import GO_ON, TESTS, place, tagged

PROGRAM = "torch_causes.py"
# Function: words of its cause, and of its cure.
CURABLE = {
    "count_of_zero": ("0/0", "clamp it to at least 1"),
    "divisor_of_zero": ("division by zero", "at least 1e-12"),
    "epsilon_in_fp16": ("0/0", "the epsilon 1e-12 rounds to zero in fp16: use 1e-4"),
    "adam_in_fp16": ("0/0", "the epsilon 1e-08 rounds to zero in fp16: use 1e-4"),
    "slope_of_a_root": ("division by zero", "add 1e-12"),
    "product_in_fp16": ("fp16 overflow", "bf16"),
    "large_exponent": ("exp of more than 88.7", "subtract the maximum"),
    "log_of_zero": ("log of zero", "at least 1e-12"),
    "rounded_variance": ("square root of a negative", "at least 0"),
    "rounded_cosine": ("domain", "just inside"),
    "row_masked_throughout": ("masked throughout", "-1e4"),
    "finite_mask_in_fp16": ("overflow of a mask", "-1e4"),
    "every_target_ignored": ("no targets", "count of at least 1"),
    "missing_target": ("0 * NaN", "nan_to_num"),
    "weight_of_zeros": ("divided by its norm", "set its magnitude to zero"),
    "impossible_alignment": ("impossible alignment", "zero_infinity=True"),
}
# Tag: its cause. None where nothing bears one out.
OTHERS = {
    "log_of_an_integer": "log of a negative number",
    "root_of_an_integer": "square root of a negative number",
    "inverse_root_of_an_integer": "division by zero",
    "integers_divided": "0/0",
    "integer_too_large": "fp16 overflow: it holds at most 65504",
    "remainder": "the remainder of a division by zero",
    "variance_of_one": "a mean of no elements, or another statistic of too few",
    "too_large_inside": "an overflow inside the operator, going by the size of its inputs",
    "long_product": "fp32 overflow: it holds at most 3.4028e+38",
    "pole": None,
    "too_large_for_fp8": "fp8_e4m3 overflow: it holds at most 448",
    "negative_variance": "square root of a negative number",
}
# Tag: the size of the batch, the samples that are affected, and those that may be.
SAMPLES = {
    "scattered_samples": (12, [(1, 1), (4, 4), (6, 8), (10, 10)], []),
    "large_batch": (256, [(3, 3), (250, 250)], [(64, 67), (248, 249)]),
    "run_of_samples": (256, [(5, 5), (89, 89)], [(6, 88)]),
    "in_a_view": (8, [(0, 0), (2, 2), (7, 7)], []),
    "uploaded": (6, [(1, 1), (3, 3), (5, 5)], []),
}


def ranges(pairs):
    return [{"first": first, "last": last} for first, last in pairs]


def computed_births(run):
    assert run.status == 0, run.stderr
    return [birth for birth in run.events("birth") if birth["cause"] == "computed" or "source" in birth]


@pytest.mark.slow
def test_each_birth_has_its_cause_and_cure(script):
    run = script(PROGRAM, "faulty", *GO_ON)
    births = computed_births(run)[::-1]
    by_function = {birth["site"]["function"]: birth for birth in births}
    for name, (cause, cure) in CURABLE.items():
        assert cause in by_function[name]["likely_cause"] and cure in by_function[name]["cure"], name
        assert by_function[name]["cure"] in run.stderr
    by_line = {birth["site"]["line"]: birth for birth in births}
    assert {tag: by_line[tagged(PROGRAM, tag)[1]]["likely_cause"] for tag in OTHERS} == OTHERS

    samples = {birth["site"]["line"]: birth.get("samples") for birth in run.events("birth")}
    for tag, (batch, affected, possible) in SAMPLES.items():
        expected = {"batch": batch, "affected": ranges(affected), "possible": ranges(possible)}
        assert samples[tagged(PROGRAM, tag)[1]] == expected, tag
    assert "samples  indices 1, 4, 6 to 8 and 10 (of 12 along the first dimension)\n" in run.stderr
    assert "and perhaps some of 64 to 67, 248 and 249 (of 256 " in run.stderr


@pytest.mark.slow
def test_each_cure_works(script):
    run = script(PROGRAM, "cured", *GO_ON)
    # zero_infinity replaces the Inf after it has been born.
    assert {birth["site"]["function"] for birth in computed_births(run)} == {
        "impossible_alignment",
        "<module>",
    }
    assert run.events("finding") == run.events("warning") == []


def test_a_kernel_that_stores_only_integers_is_warned_of_with_the_launch_of_the_birth(scenario):
    run = scenario("integers", "compared")
    warning = run.event("warning")
    assert run.status == 0 and warning["escape"]["rule"] == "comparison"
    assert place(warning["origin"]["site"]) == tagged("integers.cu", "root")
    assert warning["origin"]["launch"] == 2 and "launch   number 2 of the process" in run.stderr


@pytest.mark.parametrize("name", ["tested_by_isnan", "tested_by_inequality", "tested_by_isfinite"])
def test_a_kernel_that_tests_for_nan_is_not(scenario, name):
    scenario("integers", name).assert_all_checked_and_clean()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cupy", "jax", "tensorflow", "paddle", "mindspore"])
def test_every_framework_has_the_rules_for_casts_and_comparisons(framework, tmp_path, name):
    program = "lost_in_integers.py"
    devices = "cpu" if name == "paddle" else "gpu"
    variables = {"CUPY_CACHE_DIR": str(tmp_path / "cupy"), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    run = framework(name, TESTS / "programs" / program, "--devices", devices, arguments=[name], env=variables)
    for event, rule, tag in [(run.event("warning"), "comparison", "compared"), (run.finding, "cast", "cast")]:
        assert (event["escape"]["rule"], place(event["origin"]["site"])) == (rule, tagged(program, tag))
