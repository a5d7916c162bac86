"""From birth to escape, in the ways that people really use PyTorch."""

import re

import pytest
from harness import TESTS, needs_simulator, place, tagged

pytestmark = pytest.mark.slow

# Scenario: the rule that stops it, and words that its report must hold.
FAULTS = {
    "acos_at_one": ("state", "AcosBackward0"),
    "std_of_one_sample": ("loss", "aten::std"),
    "mean_of_nothing": ("loss", "mean of no elements"),
    "every_label_ignored": ("loss", "aten::cross_entropy_loss"),
    "label_on_a_masked_class": ("loss", "a masked element was picked"),
    "mask_times_zero": ("loss", "0 * Inf"),
    "entropy_of_masked_logits": ("loss", "0 * Inf"),
    "fractional_power": ("loss", "fractional power"),
    "gradient_of_a_power_at_zero": ("state", "division by zero"),
    "normalising_a_zero_vector": ("loss", "0/0"),
    "sampling_from_overflowed_logits": ("decision", "fp16 overflow"),
    "cast_overflow": ("host", "fp16 overflow"),
    "fp16_sum_in_a_divisor": ("divisor", "fp16 overflow"),
    "divergence": ("loss", "largest magnitude on its last runs"),
    "clipping_spreads_it": ("state", "SqrtBackward0"),
    "update_by_hand": ("state", "aten::sub_"),
    "fused_adam": ("state", "Optimizer.step#Adam.step"),
    "one_tensor_at_a_time": ("state", "Optimizer.step#SGD.step"),
    "own_backward": ("state", "ReciprocalBackward"),
    "gradient_penalty": ("state", "SqrtBackward0"),
    "backward_from_a_vector": ("loss", "log of a negative number"),
    "checkpointed": ("state", "SqrtBackward0"),
    "into_out": ("host", "aten::log"),
    "beside_stale_values": ("host", "square root of a negative number"),
    "through_views_and_copies": ("host", "first at [0, 1]"),
    "on_another_stream": ("host", "through aten::mul"),
    "to_pinned_memory": ("host", "aten::copy_"),
    "complex_division": ("host", "complex64[2]"),
    "in_a_deep_layer": ("loss", "layers.17.attn"),
    "infinite_target": ("loss", "arrived from the host"),
    "negative_running_variance": ("host", "running_var"),
    "running_statistics_without_cudnn": ("state", "running statistics"),
    "forward_overflow_under_a_scaler": ("loss", "fp16 overflow"),
    "refused_by_binary_cross_entropy": ("loss", "which asserts on one"),
    "averaged_weights": ("state", "written to a parameter by aten::copy_"),
    "infinite_learning_rate": ("state", "written as a constant"),
    "beside_a_guarded_nan": ("loss", "through aten::where"),
    "padded_throughout": ("loss", "aten::_softmax"),
    "weight_of_an_absent_class": ("loss", "division by zero"),
    "loaded_onto_the_gpu": ("loss", "arrived from the host"),
    "spoilt_checkpoint": ("state", "arrived from the host"),
}
HEALTHY = re.findall(r"^def (\w+)\(\):", (TESTS / "programs" / "torch_healthy.py").read_text(), re.MULTILINE)


def assert_traced(run, name):
    rule, words = FAULTS[name]
    assert place(run.origin["site"]) == tagged("torch_faults.py", name), run.stderr
    assert run.finding["escape"]["rule"] == rule
    assert words in run.stderr


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_traced_to_its_line(script, name):
    assert_traced(script("torch_faults.py", name, "--ptx", "0"), name)


def test_of_two_births_that_merge_the_later_is_named_too(script):
    run = script("torch_faults.py", "two_at_once")
    assert place(run.origin["site"]) == tagged("torch_faults.py", "two_at_once")
    assert [place(other["site"]) for other in run.finding["also"]] == [
        tagged("torch_faults.py", "the_second_of_two")
    ]
    assert "a NaN born in aten::log (" in run.stderr


@needs_simulator
def test_a_nan_is_followed_from_device_to_device(script):
    origin = script("torch_faults.py", "across_devices", env={"SIMGPU_DEVICES": "2"}).origin
    assert (place(origin["site"]), origin["cause"]) == (
        tagged("torch_faults.py", "across_devices"),
        "computed",
    )


def test_reentrant_checkpointing_keeps_the_forward_line(script):
    assert_traced(script("torch_faults.py", "checkpointed_reentrantly"), "checkpointed")


@pytest.mark.parametrize(
    "variables",
    [
        {"PYTORCH_ALLOC_CONF": "expandable_segments:True"},
        {"PYTORCH_ALLOC_CONF": "backend:cudaMallocAsync"},
        {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"},
    ],
    ids=["expandable segments", "async", "no cache"],
)
def test_each_allocator_gives_the_same_answer(script, variables):
    assert_traced(script("torch_faults.py", "clipping_spreads_it", env=variables), "clipping_spreads_it")
    script("torch_healthy.py", "initialised_late", env=variables).assert_quiet()


def test_an_overflow_shows_its_climb(script):
    history = [run["largest"] for run in script("torch_faults.py", "divergence").origin["history"]]
    assert len(history) >= 6
    assert all(later > 1e6 * earlier for earlier, later in zip(history, history[1:]))


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_program_runs_to_its_end(script, name):
    run = script("torch_healthy.py", name, "--ptx", "0")
    assert (run.status, run.stdout) == (0, "ok\n"), run.stderr
    assert run.events("finding") == run.events("warning") == []
    assert run.summary["unchecked"] == 0 < run.summary["checked"], run.summary["commonest_unchecked"]
    assert all(line.startswith(("nanwatch: ", "  ", "To stop")) for line in run.stderr.splitlines())


@pytest.mark.parametrize("model", ["gpt2", "resnet"])
def test_a_real_model_trains_with_no_finding(script, model, record_property):
    run = script("torch_models.py", model, "--ptx", "0")
    assert (run.status, run.stdout) == (0, "ok\n"), run.stderr
    assert run.events("finding") == run.events("warning") == []
    record_property("figure", "{checked} of {launches} launches checked".format(**run.summary))
    assert run.summary["checked"] == run.summary["launches"] > 500
    assert run.summary["steps"] == 4


@pytest.mark.parametrize("model, module", [("gpt2", "transformer.h.1.mlp.act.1"), ("resnet", "5")])
def test_a_fault_planted_in_a_real_model_is_traced(script, model, module):
    origin = script("torch_models.py", model, "--ptx", "0", arguments=["planted"]).origin
    assert place(origin["site"]) == tagged("torch_models.py", "planted")
    assert (origin["module"], origin["step"]) == (module, 2)
