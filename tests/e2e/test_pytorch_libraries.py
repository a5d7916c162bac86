"""Fused attention, cuDNN's graph API, fp8, NCCL, cuSOLVER and cuFFT under PyTorch. Only a GPU runs them."""

import pytest
from harness import GO_ON, PROGRAMS, needs_gpu, place, tagged

pytestmark = pytest.mark.slow

# Scenario: the tag of its guilty line, part of that operator's name on a GPU, and the rule that stops it.
SCENARIOS = {
    "flash_attention": ("attention", "flash_attention", "loss"),
    "efficient_attention": ("attention", "efficient_attention", "loss"),
    "cudnn_attention": ("attention", "cudnn_attention", "loss"),
    "convolution": ("convolution", "cudnn_convolution", "loss"),
    "tuned_convolution": ("convolution", "cudnn_convolution", "loss"),
    "recurrent": ("recurrent", "cudnn_rnn", "loss"),
    "fp8_product": ("fp8_product", "_scaled_mm", "loss"),
    "linalg": ("linalg", "solve", "loss"),
    "fft": ("fft", "_fft_r2c", "loss"),
    "one_rank_group": ("one_rank_group", "div", "state"),
}
# On the CPU these would repeat another.
ALIKE_ON_THE_CPU = ("efficient_attention", "cudnn_attention", "tuned_convolution")
LOOPBACK_ONLY = {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}


@pytest.fixture
def start(script):
    def run_scenario(name, health, *options, **variables):
        run = script("torch_libraries.py", name, *options, arguments=[health], env=LOOPBACK_ONLY | variables)
        if run.stdout.startswith("skip: "):
            pytest.skip(run.stdout.removeprefix("skip: ").strip())
        return run

    return run_scenario


def assert_traced(run, name):
    tag, _, rule = SCENARIOS[name]
    assert "healthy\n" in run.stdout, run.stderr
    assert not run.stdout.endswith("healthy\nfinite\n"), "the scenario made no NaN or Inf on this device"
    assert place(run.origin["site"]) == tagged("torch_libraries.py", tag), run.stderr
    assert (run.origin["cause"], run.finding["escape"]["rule"]) == ("computed", rule), run.stderr


@needs_gpu
@pytest.mark.parametrize("name", SCENARIOS)
def test_a_healthy_run_is_checked_and_keeps_its_results(start, name):
    run = start(name, "healthy")
    run.assert_all_checked_and_clean()
    assert run.stdout.endswith("finite\nhealthy\n")


@needs_gpu
@pytest.mark.parametrize("name", SCENARIOS)
def test_an_overflow_is_blamed_on_the_librarys_operator(start, name):
    run = start(name, "faulty")
    assert_traced(run, name)
    assert SCENARIOS[name][1] in run.origin["op"]


@needs_gpu
@pytest.mark.parametrize(
    "name, call", [("convolution", "cudnnBackendExecute"), ("fp8_product", "cublasLtMatmul")]
)
def test_without_operators_the_librarys_own_call_is_blamed(start, name, call):
    """PyTorch's operators hide the calls inside them. The preload makes nanwatch do without the operators."""
    run = start(name, "faulty", *GO_ON, LD_PRELOAD=str(PROGRAMS / "libodd_torch.so"))
    assert run.status == 0 and "this PyTorch is not one that nanwatch knows" in run.stderr, run.stderr
    births = [(birth["op"], place(birth["site"])) for birth in run.events("birth") if birth["site"]]
    assert (call, tagged("torch_libraries.py", name)) in births, run.stderr


@pytest.mark.parametrize("name", [name for name in SCENARIOS if name not in ALIKE_ON_THE_CPU])
def test_the_scenario_itself_works_on_cpu_tensors(start, name):
    """It says nothing of the libraries. It keeps a slip in the scenario from wasting a turn on a GPU."""
    assert_traced(start(name, "faulty", "--devices", "gpu,cpu", CASE_DEVICE="cpu"), name)
