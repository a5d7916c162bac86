"""TensorFlow and Keras from pip, as they come. Their own kernels are checked with no help from PTX."""

import pytest
from harness import FRAMEWORK_CASES, GO_ON, TESTS, needs_simulator, origin_of, place, tagged

PROGRAMS = TESTS / "programs/tensorflow"
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}
# The simulator pays for every byte of a pool.
DEFAULT_POOL = {"TF_FORCE_GPU_ALLOW_GROWTH": "false", "SIMGPU_MEMORY": "2G"}
KERAS_MODES = ["eager", "graph", "default"]
pytestmark = pytest.mark.slow

# By the tag of its line: the operator, the rule, and the tag of the line where it escapes.
FAULTS = {
    "eager": ("RealDiv", "host", "eager_read"),
    "repeated_name": ("Log", "host", "repeated_name_call"),
    "inlined": ("Log", "host", None),
    "control_flow": ("Log", "host", None),
    "rewritten": ("AddN", "host", None),
    "folded": ("Log", "host", None),
    "asynchronous": ("SegmentSum", "host", "asynchronous"),
    "masked_row": ("Softmax", "decision", None),
    "session": ("Sqrt", "host", None),
    "eager_loss": ("Log", "loss", "eager_loss_gradient"),
    "graph_loss": ("Log", "loss", "graph_loss_gradient"),
    "eager_gradient": ("SqrtGrad", "state", "update"),
    "graph_gradient": ("SqrtGrad", "state", "update"),
    # XLA turns the gradient's division into an inverse root, under the forward node's name.
    "compiled_gradient": ("Sqrt", "state", None),
    "function_under_tape": ("SqrtGrad", "state", "update"),
    "own_gradient": ("RealDiv", "state", "update"),
    "steps_in_a_loop": ("Log", "loss", None),
}


@pytest.fixture
def tensorflow(framework):
    def run(program, *arguments, options=(), env=None):
        # Or it takes the whole GPU from the tests beside it.
        variables = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", **(env or {})}
        return framework("tensorflow", program, "--ptx", "off", *options, arguments=arguments, env=variables)

    return run


def at(program, tag):
    return program, tagged(f"tensorflow/{program}", tag)[1]


def assert_ran_on(device, run):
    assert f"/device:{device}:0" in run.stdout, run.stdout + run.stderr


def assert_healthy(run):
    run.assert_all_checked_and_clean()
    assert run.summary["unchecked_uses"] == 0


def assert_traced(run, tags):
    findings = {place(finding["origin"]["site"]): finding for finding in run.events("finding")}
    assert set(findings) == {at("faults.py", tag) for tag in tags}, run.stderr
    for tag in tags:
        op, rule, escape = FAULTS[tag]
        finding = findings[at("faults.py", tag)]
        assert (finding["origin"]["op"], finding["escape"]["rule"]) == (op, rule), tag
        is_gradient = op == "SqrtGrad" or tag == "own_gradient"
        assert finding["origin"]["phase"] == ("backward" if is_gradient else "forward"), tag
        assert escape is None or place(finding["escape"]["site"]) == at("faults.py", escape), tag
    # Five scenarios take a step each, and then the loop fails in its fourth.
    assert findings[at("faults.py", "steps_in_a_loop")]["origin"]["step"] == 8
    assert run.status == 0 and run.summary["unchecked"] == 0, run.stderr


def test_faults_are_traced_to_their_operators_and_lines(tensorflow):
    run = tensorflow(PROGRAMS / "faults.py", options=GO_ON)
    assert_ran_on("GPU", run)
    assert_traced(run, FAULTS)


@pytest.mark.parametrize(
    "mode", ["default", *(pytest.param(mode, marks=pytest.mark.long) for mode in ("eager", "graph"))]
)
def test_a_fault_in_a_keras_layer_is_traced_to_its_line_and_step(tensorflow, mode):
    run = tensorflow(PROGRAMS / "training.py", mode, "fault")
    assert (run.origin["op"], run.origin["step"], run.origin["device"]) == ("Log", 3, 0)
    assert place(run.origin["site"]) == at("training.py", "fault")
    assert run.origin["module"] == (None if mode == "eager" else "functional/gate")
    assert run.finding["escape"]["rule"] == "loss"


def test_a_fall_back_to_the_cpu_is_told(tensorflow):
    run = tensorflow(FRAMEWORK_CASES / "stop/tf_eager.py", env=NO_GPU)
    assert run.status == 0 and "CPU:0 nan" in run.stdout, run.stderr
    assert run.stderr.splitlines()[-1] == (
        "nanwatch: nothing was watched: TensorFlow was loaded, "
        "but CUDA failed to start, with CUDA_ERROR_NO_DEVICE"
    )


@pytest.mark.long
@pytest.mark.parametrize(
    "command",
    ["tf_function.py", "tf_function.py xla", "tf_keras.py eager", "tf_keras.py graph", "tf_keras.py xla"],
)
def test_a_case_stops_at_its_origin(tensorflow, command):
    name, *arguments = command.split()
    run = tensorflow(FRAMEWORK_CASES / "stop" / name, *arguments)
    assert place(run.origin["site"]) == origin_of(FRAMEWORK_CASES / "stop" / name)
    assert (run.origin["op"], run.origin["device"]) == ("Log", 0)


@pytest.mark.long
@pytest.mark.parametrize(
    "command",
    [
        "pass/tf_healthy.py",
        "pass/tf_healthy.py half",
        *(f"stop/tf_keras.py {mode} healthy" for mode in ("eager", "graph", "xla")),
    ],
)
def test_a_healthy_case_passes(tensorflow, command):
    name, *arguments = command.split()
    run = tensorflow(FRAMEWORK_CASES / name, *arguments)
    assert_healthy(run)
    assert run.summary["steps"] == (2 if name.startswith("pass") else 3)


@pytest.mark.long
def test_it_keeps_its_gpu(tensorflow):
    run = tensorflow(FRAMEWORK_CASES / "failures/tf_sees_gpu.py")
    assert run.status == 0 and "/physical_device:GPU:0" in run.stdout, run.stderr


@pytest.mark.long
@needs_simulator
def test_the_default_pool_is_never_scanned_whole(tensorflow):
    run = tensorflow(FRAMEWORK_CASES / "stop/tf_eager.py", env=DEFAULT_POOL)
    assert place(run.origin["site"]) == origin_of(FRAMEWORK_CASES / "stop/tf_eager.py")
    assert (run.origin["op"], run.origin["device"], run.origin["shape"]) == ("Log", 0, [3])
    assert run.summary["peak_device_bytes"] > 100 << 20 and run.summary["scanned_bytes"] < 1000


@pytest.mark.long
@needs_simulator
def test_running_out_of_memory_is_told_at_its_line(tensorflow):
    program = FRAMEWORK_CASES / "failures/tf_oom.py"
    run = tensorflow(program, env=DEFAULT_POOL)
    (failure,) = (event for event in run.events("alloc_failure") if event["bytes"] > 20 << 30)
    assert (place(failure["site"]), failure["op"], failure["cause"]) == (
        origin_of(program),
        "Pad",
        "too_large",
    )
    assert run.status == 1 and "ResourceExhaustedError" in run.stderr


@pytest.mark.long
@pytest.mark.parametrize("command", ["healthy.py", "training.py default"])
def test_a_healthy_program_prints_what_it_does_unwatched(tensorflow, command):
    name, *arguments = command.split()
    run = tensorflow(PROGRAMS / name, *arguments)
    assert_ran_on("GPU", run)
    assert_healthy(run)
    assert "compiled False" not in run.stdout
    assert run.stdout == tensorflow(PROGRAMS / name, *arguments, env={"NANWATCH_ENABLE": "0"}).stdout


@pytest.mark.long
@pytest.mark.parametrize("mode", KERAS_MODES)
def test_steps_that_the_scaler_skips_are_healthy(tensorflow, mode):
    run = tensorflow(PROGRAMS / "training.py", mode, "scaled")
    assert_ran_on("GPU", run)
    assert_healthy(run)
    assert 0 < int(run.stdout.split()[3]) < run.summary["steps"] == 6


@pytest.mark.long
@pytest.mark.parametrize("mode", KERAS_MODES)
def test_the_scaler_does_not_hide_a_fault(tensorflow, mode):
    run = tensorflow(PROGRAMS / "training.py", mode, "low_scale", "bad_gradient")
    assert place(run.origin["site"]) == at("training.py", "bad_gradient")
    # Steps 3 and 4 bring the scale down from 4 to 1.
    assert (run.finding["escape"]["rule"], run.origin["step"], run.origin["device"]) == ("scale", 5, 0)


@pytest.mark.long
def test_running_statistics_are_state(tensorflow):
    run = tensorflow(PROGRAMS / "training.py", "graph", "bad_variance", options=GO_ON)
    assert_ran_on("GPU", run)
    (finding,) = run.events("finding")
    assert (finding["origin"]["step"], finding["origin"]["is_nan"]) == (3, False)
    assert finding["origin"]["module"].startswith("functional/batch_normalization")


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "found"),
    [
        (["--skip", "Log"], ["RealDiv"]),
        (["--check", "Log"], ["Log"]),
        (["--steps", "3,3"], ["Log"]),
        (["--stop-on", "birth"], ["RealDiv", "Log"]),
    ],
)
def test_options_choose_what_is_found(tensorflow, options, found):
    run = tensorflow(PROGRAMS / "faults.py", "eager", "steps_in_a_loop", options=[*GO_ON, *options])
    assert_ran_on("GPU", run)
    assert [finding["origin"]["op"] for finding in run.events("finding")] == found, run.stderr


@pytest.mark.long
def test_the_loss_is_checked_between_the_steps_of_every(tensorflow):
    run = tensorflow(PROGRAMS / "faults.py", "steps_in_a_loop", options=["--every", "10"])
    assert (run.origin["cause"], run.finding["escape"]["rule"]) == ("unknown", "loss")
    assert run.finding["escape"]["step"] == 3 and run.summary["outside_window"] > 0


@pytest.mark.long
@pytest.mark.parametrize("onednn", "01")
def test_cpu_tensors_take_the_same_path(tensorflow, onednn):
    env = {**NO_GPU, "TF_ENABLE_ONEDNN_OPTS": onednn}
    run = tensorflow(PROGRAMS / "faults.py", options=[*GO_ON, "--devices", "gpu,cpu"], env=env)
    assert_ran_on("CPU", run)
    assert_traced(run, set(FAULTS) - {"folded", "session", "compiled_gradient"})


@pytest.mark.long
def test_a_datasets_function_gets_its_line(tensorflow):
    run = tensorflow(PROGRAMS / "on_the_cpu.py", options=["--devices", "gpu,cpu"])
    assert_ran_on("CPU", run)
    assert (run.origin["op"], place(run.origin["site"])) == ("Sqrt", at("on_the_cpu.py", "prepare"))


@pytest.mark.long
def test_an_unknown_version_falls_back_to_kernels(tensorflow):
    run = tensorflow(PROGRAMS / "next_version.py")
    assert run.stderr.count("this TensorFlow is not one that nanwatch knows (it is version 3.") == 1
    assert "GPU:0 [[6.]]" in run.stdout
    assert run.origin["op"].startswith("cublas")
    assert place(run.origin["site"]) == at("next_version.py", "overflow")
