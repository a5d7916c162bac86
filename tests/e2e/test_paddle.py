"""Paddle from pip. Its kernels cannot run on the simulated GPU, so there its tensors are on the CPU."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from harness import (
    BUILD,
    FRAMEWORK_CASES,
    GO_ON,
    OFFLINE,
    SIMULATED,
    TESTS,
    fields_of,
    line_of,
    origin_of,
    place,
    python_of,
)

pytestmark = pytest.mark.slow
long = pytest.mark.long
PROGRAMS = TESTS / "programs" / "paddle"
TRAIN = FRAMEWORK_CASES / "stop" / "paddle_train.py"
releases = pytest.mark.parametrize("release", ["paddle", pytest.param("paddle-3", marks=long)])

# For each tagged line: the operator, the rule that it breaks, and the step.
EAGER_FAULTS = {
    "float": ("log", "host", 0),
    "item": ("divide", "host", 0),
    "transposed": ("sqrt", "host", 0),
    "in_place": ("sqrt_", "host", 0),
    "list": ("asin", "host", 0),
    "optional": ("acos", "host", 0),
    "copied": ("log2", "host", 0),
    "decision": ("rsqrt", "decision", 0),
    "divisor": ("square", "divisor", 0),
    "statistics": ("exp", "state", 0),
    "after_throw": ("log10", "host", 0),
    "masked_row": ("subtract", "host", 0),
    "batch": ("matmul", "loss", 0),
    "gradient": ("sqrt_grad", "state", 0),
    "manual": ("pow_grad", "state", 1),
    "custom": ("log", "state", 1),
    "second_loss": ("log1p", "loss", 2),
    "scaler": ("sqrt_grad", "scale", 4),
}
GRAPH_FAULTS = {
    "partly_traced": ("asin", "host", 0),
    "branch": ("log", "host", 0),
    "fetched": ("acos", "host", 0),
    "late_loss": ("log", "loss", 2),
    "gradient": ("pow_grad", "state", 3),
    "traced_gradient": ("sqrt_grad", "state", 4),
}


def tagged(program, tag):
    return program, line_of(PROGRAMS / program, tag)


def device_of(release):
    return "cpu" if SIMULATED or release == "paddle-3" else "gpu:0"


@pytest.fixture
def paddle(framework):
    def run(release, program, *options, **keywords):
        return framework(release, PROGRAMS / program, "--devices", "gpu,cpu", *options, **keywords)

    return run


def unwatched(release, program, *arguments, env=None):
    command = [python_of(release), PROGRAMS / program, *arguments]
    env = {**os.environ, **OFFLINE, **(env or {}), **({"CUDA_VISIBLE_DEVICES": ""} if SIMULATED else {})}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True, timeout=600).stdout


def precision_lines(text):
    return [fields_of(line) for line in text.splitlines() if line.startswith("[PRECISION]")]


def worker_lines(run):
    return precision_lines("".join(file.read_text() for file in run.logs.glob("worker_*")))


def told(run, warnings=()):
    """Each finding by its place. `warnings` are the rules of those that are expected."""
    assert run.status == 0, run.stderr
    assert [each["escape"]["rule"] for each in run.events("warning")] == list(warnings), run.stderr
    return {place(each["origin"]["site"]): each for each in run.events("finding")}


def outline(finding):
    return finding["origin"]["op"], finding["escape"]["rule"], finding["origin"]["step"]


def test_the_gradient_of_pow_is_reported_with_the_figures_of_paddles_manual(paddle):
    program = FRAMEWORK_CASES / "report" / "paddle_pow.py"
    run = paddle("paddle", program)
    birth = run.event("warning")["origin"]
    assert (birth["op"], place(birth["site"])) == ("elementwise_pow_grad", origin_of(program))
    assert [birth[name] for name in ("numel", "num_nan", "num_inf")] == [3, 1, 0]
    assert run.status == 0 and f"Place({device_of('paddle')})" in run.stdout and "do harm" not in run.stderr


@releases
@pytest.mark.parametrize("mode", ["dynamic", pytest.param("static", marks=long)])
def test_a_fault_stops_training_at_its_line(paddle, release, mode):
    run = paddle(release, TRAIN, arguments=[mode])
    assert (place(run.origin["site"]), outline(run.finding)) == (origin_of(TRAIN), ("log", "loss", 0))
    assert f"[device={device_of(release)}, op=log," in run.stderr and run.stdout == ""


@long
@releases
@pytest.mark.parametrize("mode", ["dynamic", "static"])
def test_its_healthy_twin_makes_two_steps(paddle, release, mode):
    run = paddle(release, TRAIN, arguments=[mode, "healthy"])
    run.assert_all_checked_and_clean()
    assert run.summary["steps"] == 2


@releases
def test_each_eager_fault_is_traced(paddle, release):
    run = paddle(release, "faults.py", *GO_ON)
    # The scaler's fault is warned of at the first skipped step, and is a finding once the scale is 1.
    found = told(run, warnings=["scale"])
    by_number = ("div_scale" if release == "paddle-3" else "scale", "host", 0)
    expected = {**EAGER_FAULTS, "by_number": by_number}
    assert {at: outline(each) for at, each in found.items()} == {
        tagged("faults.py", tag): outcome for tag, outcome in expected.items()
    }
    gradient = found[tagged("faults.py", "gradient")]
    assert (gradient["origin"]["module"], gradient["escape"]["optimizer"]) == ("blocks.0", "SGD.step")
    assert run.summary["unchecked"] == 0 and run.stdout.endswith(f"Place({device_of(release)})\n")


@releases
def test_each_fault_in_a_graph_is_traced_to_the_line_that_built_it(paddle, release):
    # By default to_static leaves a function as small as ours to dynamic mode.
    run = paddle(release, "graphs.py", *GO_ON, env={"MIN_GRAPH_SIZE": "0"})
    # PIR lets some operators work in place.
    found = {at: (op.rstrip("_"), *rest) for at, each in told(run).items() for op, *rest in [outline(each)]}
    assert found == {tagged("graphs.py", tag): outcome for tag, outcome in GRAPH_FAULTS.items()}
    assert run.summary["unchecked"] == 0 and run.stdout.endswith(f"Place({device_of(release)})\n")


@releases
def test_healthy_idioms_have_no_birth_but_the_scalers(paddle, release):
    run = paddle(release, "healthy.py")
    run.assert_all_checked_and_clean()
    assert run.stdout.endswith(f"Place({device_of(release)}) {run.summary['steps']}\n")
    computed = {birth["op"] for birth in run.events("birth") if birth["cause"] == "computed"}
    assert computed == {"matmul_grad"} and "do harm" not in run.stderr


def counts_of(line):
    return tuple(line[name] for name in ("device", "op", "dtype", "numel", "num_nan", "num_inf", "num_zero"))


CHECKER = {"FLAGS_check_nan_inf": "1", "FLAGS_check_nan_inf_level": "1"}


@releases
@pytest.mark.parametrize("mode", ["dynamic", pytest.param("static", marks=long)])
def test_our_lines_agree_with_those_of_paddles_checker_in_the_same_run(paddle, release, mode):
    run = paddle(release, "checked.py", "--stop-on", "any", *GO_ON, arguments=[mode], env=CHECKER)
    theirs, ours = (
        [counts_of(line) for line in lines] for lines in (precision_lines(run.stdout), worker_lines(run))
    )
    assert len(theirs) > 30
    if (release, mode) == ("paddle-3", "static"):
        # There its checker repeats what works in place, and leaves out lists.
        assert set(theirs) == {line for line in ours if line[1] != "split_with_num"}
    else:
        assert theirs == ours


@long
@releases
def test_we_stop_with_the_line_that_paddles_checker_stops_with(paddle, release):
    (theirs, *_) = precision_lines(unwatched(release, "checked.py", env=CHECKER))
    run = paddle(release, "checked.py", "--stop-on", "any")
    assert run.origin["op"] == "log" and precision_lines(run.stderr) == [theirs]


@long
@releases
@pytest.mark.parametrize(
    "model, mode",
    [("resnet", "dynamic"), ("resnet", "replayed"), ("transformer", "dynamic"), ("transformer", "static")],
)
def test_a_model_trains_unchanged_and_a_planted_fault_is_traced(paddle, release, model, mode):
    run = paddle(release, "models.py", arguments=[model, mode])
    run.assert_all_checked_and_clean()
    assert run.stdout == unwatched(release, "models.py", model, mode) and run.summary["steps"] == 3
    assert run.stdout.count(f"loss Place({device_of(release)})") == 3

    faulty = paddle(release, "models.py", arguments=[model, mode, "faulty"])
    assert place(faulty.origin["site"]) == tagged("models.py", "planted")
    assert (faulty.origin["step"], faulty.finding["escape"]["rule"]) == (2, "loss")


@releases
@pytest.mark.parametrize("model", ["transformer", pytest.param("resnet", marks=long)])
def test_we_check_what_paddles_checker_does_in_a_model(paddle, release, model):
    every_output = {**CHECKER, "FLAGS_check_nan_inf_level": "3"}
    run = paddle(release, "models.py", "--mode", "CHECK_ALL", arguments=[model], env=every_output)
    theirs, ours = (
        Counter((line["op"], line["dtype"], line["numel"]) for line in lines)
        for lines in (precision_lines(run.stdout), worker_lines(run))
    )
    missed = theirs - ours
    print(f"{theirs.total()} outputs, of which these were missed: {missed}")
    assert theirs.total() > 1000 and missed.total() <= theirs.total() / 100
    assert run.status == 0 and run.events("finding") == [] and run.summary["unchecked"] == 0


@long
@pytest.mark.parametrize(
    "options, stops",
    [
        (["--skip", "rsqrt"], False),
        (["--check", "elementwise_mul"], False),
        (["--check", "rsqrt"], True),
        (["--steps", "0-1"], False),
        (["--every", "2"], True),
        (["--stop-on", "birth"], True),
    ],
)
def test_options_narrow_what_is_checked(paddle, options, stops):
    run = paddle("paddle", "models.py", *options, arguments=["transformer", "faulty"])
    if stops:
        assert (place(run.origin["site"]), run.origin["step"]) == (tagged("models.py", "planted"), 2)
    else:
        assert run.status == 0 and run.events("finding") == run.summary["unmatched"] == [], run.stderr
        assert (run.summary["outside_window"] > 0) == ("--steps" in options)


@long
@releases
def test_what_cannot_be_read_on_the_cpu_is_counted_as_unchecked(paddle, release):
    summary = paddle(release, "sparse.py").summary
    assert summary["checked"] > 0 and summary["unchecked"] == 2
    assert all("sparse tensor" in gap["why"] for gap in summary["commonest_unchecked"])


@long
@releases
def test_batch_norm_on_a_large_batch_is_left_alone_on_the_cpu(paddle, release):
    run = paddle(
        release, FRAMEWORK_CASES / "failures" / "paddle_batch_norm.py", env={"CUDA_VISIBLE_DEVICES": ""}
    )
    run.assert_all_checked_and_clean()
    assert run.stdout.startswith("Place(cpu) 0.9999") and run.events("birth") == []


@long
@releases
@pytest.mark.parametrize("where", ["first_read", "custom_gradient", "hook"])
def test_a_stop_is_clean_where_paddle_calls_back_into_python(paddle, release, where):
    run = paddle(release, "callbacks.py", arguments=[where])
    assert place(run.origin["site"]) == tagged("callbacks.py", "born") and run.stdout == "unwound\n"


@long
@releases
@pytest.mark.parametrize("mode", ["dynamic", "static"])
def test_unwritten_outputs_that_trip_paddles_checker_are_left_alone(paddle, release, mode):
    # Its own allocator would hand out memory that has been used, and the program's NaNs would be gone.
    env = {"FLAGS_use_system_allocator": "1", "CUDA_VISIBLE_DEVICES": ""}
    run = paddle(release, "sweep.py", "--stop-on", "birth", arguments=[mode], env=env)
    assert run.status == 0 and run.events("birth") == [], run.stderr
    assert run.summary["checked"] > 800 and run.summary["unchecked"] <= run.summary["launches"] / 100
    assert run.stdout.splitlines()[-1].startswith("Place(cpu) ")
    if mode == "dynamic":
        checked = unwatched(release, "sweep.py", env={**env, **CHECKER})
        assert any(line["op"] == "batch_norm" for line in precision_lines(checked))
        assert checked.splitlines()[-1] == run.stdout.splitlines()[-1]


@long
@releases
def test_without_devices_cpu_it_says_that_nothing_was_watched(framework, release):
    run = framework(release, TRAIN, env={} if SIMULATED else {"CUDA_VISIBLE_DEVICES": ""})
    assert run.status == 0 and "nothing was watched: Paddle was loaded" in run.stderr


@pytest.mark.parametrize("env, warns", [({}, True), ({"NANWATCH_ENABLE": "0"}, False)])
def test_an_unknown_release_is_named_and_left_unharmed(watch, env, warns):
    library = BUILD / "tests/programs/libpaddle.so"
    program = f"import ctypes; ctypes.CDLL({str(library)!r}).PyInit_libpaddle()"
    run = watch([sys.executable, "-c", program], "--devices", "gpu,cpu", env=env)
    assert (run.status, run.stdout) == (0, "called\nthrown\n")
    assert bool(re.search(r"this Paddle is not one that nanwatch knows \(it lacks _Z", run.stderr)) == warns
