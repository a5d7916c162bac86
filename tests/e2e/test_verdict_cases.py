"""The programs in tests/cases/verdicts and independent get the outcome that their folder names."""

import re
import shlex

import pytest
from harness import PROGRAMS, PYTHON, STOPPED, TESTS, needs_pytorch, origin_of, place, skip_without_imports_of

pytestmark = pytest.mark.slow
CASES = TESTS / "cases"
OFFLINE = {"HF_HUB_OFFLINE": "1"}
# What the reports of some must also say.
WORDS = {
    "adam_fused": ["reached the optimizer's state", "exp_avg_sq of"],
    "black_image_uint8": ["cast to an integer"],
    "checkpoint_parameter_name": ["model.layers.1.mlp.up_proj.weight"],
    "corrupt_checkpoint": ["0.weight: fp32[8, 6]"],
    "ema_halved_in_place": ["1.running_var"],
    "fsdp2_weights": ["written to a parameter"],
    "integer_divisor": ["cause    0/0"],
    "library_line": ["library  transformers/loss/loss_utils.py:", "loss = loss / num_items_in_batch"],
    "t5_generate_fp16": [
        "module   encoder.block.1.layer.1.DenseReluDense.wo",
        "through aten::add (transformers/models/t5/modeling_t5.py:",
    ],
}
# Of the healthy ones, those that get a warning.
WARNED = {"skip_first_batch"}


def cases(outcome):
    return [
        pytest.param(program, id=program.stem, marks=[pytest.mark.long] * (folder == "independent"))
        for folder in ("verdicts", "independent")
        for program in sorted((CASES / folder / outcome).glob("*.py"))
    ]


@pytest.fixture
def case(watch):
    def run_case(program, *options):
        skip_without_imports_of(program)
        return watch([PYTHON, "-W", "ignore", program], *options, env=OFFLINE)

    return run_case


def assert_says_all(run, program):
    for words in WORDS.get(program.stem, []):
        assert words in run.stderr


@needs_pytorch
@pytest.mark.parametrize("program", cases("stop"))
def test_a_fault_stops_at_its_line(case, program):
    run = case(program)
    assert place(run.origin["site"]) == origin_of(program)
    assert all(warning["origin"]["site"] == run.origin["site"] for warning in run.events("warning"))
    assert_says_all(run, program)


@needs_pytorch
@pytest.mark.parametrize("program", cases("report"))
def test_a_lesser_fault_is_told_and_never_called_harmless(case, program):
    run = case(program)
    told = [place(event["origin"]["site"]) for event in run.events("finding") + run.events("warning")]
    assert origin_of(program) in told
    assert origin_of(program) in [place(site["site"]) for site in run.summary["sites"]]
    harmless = run.stderr.partition("not seen to do harm")[2]
    assert "{}:{})".format(*origin_of(program)) not in harmless and "nothing found" not in run.stderr
    assert_says_all(run, program)


@needs_pytorch
@pytest.mark.parametrize("program", cases("pass"))
def test_a_healthy_program_passes(case, program):
    run = case(program)
    assert run.status == 0 and run.stdout.endswith("ok\n"), run.stderr
    assert run.events("finding") == [] and bool(run.events("warning")) == (program.stem in WARNED)


def test_a_kernel_may_store_the_inf_that_it_was_also_given(watch):
    run = watch([PROGRAMS / "ray_box_slabs"])
    assert (run.status, run.stdout, run.events("finding")) == (0, "ok\n", []), run.stderr
    assert "also stored on purpose" in run.stderr


@needs_pytorch
@pytest.mark.parametrize("program", cases("ambiguous"))
def test_a_look_alike_passes_with_the_line_that_its_report_offers(case, program):
    run = case(program)
    if run.status == STOPPED:
        offer = shlex.split(re.findall(r"--skip .+:\d+'?$", run.stderr, re.MULTILINE)[-1])
        run = case(program, *offer)
        assert run.events("warning") == [] and run.summary["unmatched"] == []
    assert (run.status, run.stdout, run.events("finding")) == (0, "ok\n", []), run.stderr
