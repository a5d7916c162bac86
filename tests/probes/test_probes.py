"""Assumptions about CUDA that only a GPU can settle. On the simulated one they run in miniature."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from probe_runner import PROGRAMS, PYTORCH_PYTHON, SIMULATED, SOURCES, bare, watched

LAUNCHES = 200 if SIMULATED else 100_000
SLOW_CYCLES = 1000 if SIMULATED else 400_000_000
REPORT_BIRTHS = ["--mode", "CHECK_NAN_INF", "--stop-on", "birth"]
DRIVER_PROBES = [sys.executable, SOURCES / "driver_probes.py"]
FRAMEWORK_PROBES = [PYTORCH_PYTHON, SOURCES / "framework_probes.py"]
OBSERVER = PROGRAMS / "libobserver.so"

needs_pytorch = pytest.mark.skipif(not PYTORCH_PYTHON, reason="TEST_PYTORCH_PYTHON is not set")


def needs_hardware(what):
    return pytest.mark.skipif(SIMULATED, reason=f"needs {what}, which the simulated GPU lacks")


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def figure(record_property):
    return lambda text: record_property("figure", f"simulated: {text}" if SIMULATED else text)


def test_callbacks_and_wrappers_count_each_launch_once(figure):
    found = watched(PROGRAMS / "launches", "threads", LAUNCHES, options=["--cupti", "on"])
    figure(f"{found.summary['launches']} launches on 4 threads, {found.summary['unchecked']} unchecked")
    assert found.summary["launches"] == found["launches"] == LAUNCHES
    assert found.summary["missed_by_wrappers"] == 0


@pytest.mark.parametrize(
    "program",
    [
        "launches",
        "launches_per_thread",
        pytest.param("launches_static", marks=needs_hardware("the private tables of a static runtime")),
    ],
)
def test_wrappers_see_every_launch_route(program):
    found = watched(PROGRAMS / program, "routes", options=["--cupti", "on"])
    assert found.summary["launches"] == found.summary["checked"] == found["launches"]
    assert found.summary["missed_by_wrappers"] == 0


@needs_pytorch
@needs_hardware("the real cuBLAS, cuDNN, NCCL and CUPTI")
def test_wrappers_see_every_launch_of_the_libraries(figure):
    summary = watched(*FRAMEWORK_PROBES, "every_library", options=["--cupti", "on"]).summary
    profiled = bare(*FRAMEWORK_PROBES, "profile_every_library")["kernels"]
    figure(
        f"{summary['launches']} seen, {summary['missed_by_wrappers']} by CUPTI only, {profiled:.0f} profiled"
    )
    assert summary["missed_by_wrappers"] == 0
    assert summary["launches"] == profiled > 0


@pytest.mark.parametrize("caller", ["cuda13", pytest.param("pytorch_and_cublas", marks=needs_pytorch)])
def test_launch_handles_answer_parameter_queries(caller, figure):
    command = [PROGRAMS / "handles"] if caller == "cuda13" else [*FRAMEWORK_PROBES, "handles"]
    found = bare(*command, OBSERVER)
    figure(f"{found['functions']:.0f} CUfunction, {found['kernels']:.0f} CUkernel")
    assert found["functions"] + found["kernels"] == found["handles"] > 0
    assert found["named"] == found["ended_by_invalid_value"] == found["handles"]
    assert caller != "cuda13" or found["parameters"] == 3


@needs_pytorch
@needs_hardware("CUPTI's activity records")
@pytest.mark.parametrize(
    ("profiler", "cupti"), [("torch_profiler", "auto"), ("torch_profiler", "off"), ("jax_profiler", "auto")]
)
def test_profilers_still_get_their_kernels(profiler, cupti):
    for_jax = {"JAX_PLATFORMS": "cuda", "TPU_SKIP_MDS_QUERY": "1", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    found = watched(*FRAMEWORK_PROBES, profiler, options=["--cupti", cupti], **for_jax)
    assert found["kernels"] > 0
    assert found.summary["launches"] > 0


@needs_hardware("a profiler's injection")
@pytest.mark.skipif(not shutil.which("nsys"), reason="nsys is not installed")
def test_nsys_still_gets_its_kernels(tmp_path):
    nsys = ["nsys", "profile", "--trace=cuda", "--sample=none", "--export=sqlite", "-o", tmp_path / "profile"]
    found = watched(PROGRAMS / "launches", "routes", under=nsys)
    assert found.summary["launches"] == 5
    assert b"write_one" in (tmp_path / "profile.sqlite").read_bytes()


def test_a_second_cupti_cannot_disturb_the_first(figure):
    found = bare(*DRIVER_PROBES, "both_cuptis")
    figure(f"subscribing through libcupti.so.12 after .13 returns {found['cupti12']:.0f}")
    assert found["cupti13"] == 0


def test_cost_of_a_launch(figure):
    program = PROGRAMS / "launches"
    runs = {
        "bare": bare(program, "time_empty", LAUNCHES),
        "wrapped": watched(program, "time_empty", LAUNCHES, options=["--cupti", "off"]),
        "with CUPTI": watched(program, "time_empty", LAUNCHES, options=["--cupti", "on"]),
        "scanned": watched(program, "time_writing", LAUNCHES, options=["--cupti", "on"]),
    }
    times = ", ".join(f"{name} {found['microseconds']:.2f} us" for name, found in runs.items())
    figure(f"{times} ({runs['scanned'].summary['unchecked']} unchecked)")
    for name, found in runs.items():
        assert name == "bare" or found.summary["launches"] == found["launches"]


@needs_pytorch
@needs_hardware("tensor maps")
def test_an_overflow_that_is_stored_through_a_tensor_map_is_not_passed_over():
    found = watched(*FRAMEWORK_PROBES, "tensor_maps", options=REPORT_BIRTHS)
    assert found["infinities"] == 64 * 64
    kernels = [birth["kernel"] for birth in found.all("birth") if birth["cause"] == "computed"]
    if not kernels and found.summary["unchecked"] > 0:
        pytest.xfail("a store through a tensor map went unchecked")
    assert kernels == ["square_kernel"]


def test_a_scan_between_dependent_launches_sees_final_data():
    found = watched(PROGRAMS / "dependent", SLOW_CYCLES, options=REPORT_BIRTHS)
    assert found["value"] == 2
    [birth] = found.all("birth")
    assert "writes_late" in birth["kernel"]
    assert birth["num_nan"] == 1


@needs_hardware("concurrent kernels")
def test_scans_do_not_block_kernels_that_wait_for_each_other():
    found = watched(PROGRAMS / "rendezvous")
    assert found["met"] == 1
    assert found.summary["checked"] == 2


@needs_pytorch
@needs_hardware("NCCL on two GPUs")
def test_scans_do_not_block_an_all_reduce_from_one_thread():
    assert watched(*FRAMEWORK_PROBES, "two_devices")["sum"] == 2


def test_scans_survive_capture_replay_and_update():
    found = watched(PROGRAMS / "capture", options=REPORT_BIRTHS)
    assert found["sum"] == 3
    [birth] = found.all("birth")
    assert "add_ratio" in birth["kernel"]
    assert birth["site"]["line"] == found["line"]


@pytest.mark.parametrize("call", ["free", "free_async", "unmap"])
def test_freeing_cannot_outrun_a_scan(call, figure):
    command = [PROGRAMS / "free_early", call, SLOW_CYCLES]
    alone = bare(*command)
    verb = "waits" if alone["waited"] else "does not wait"
    figure(f"the driver {verb} for queued work ({alone['milliseconds']:.1f} ms)")
    assert watched(*command)["status"] == 0


@pytest.mark.parametrize("run", [bare, watched])
def test_driver_calls_leave_the_last_error_alone(run):
    found = run(PROGRAMS / "last_error")
    assert found["after_failure"] == found["failure"] != 0
    assert found["after_success"] == 0


@pytest.mark.parametrize("ending", ["poll", "trap", "reset"])
def test_mapped_records_arrive_whole(ending, figure):
    laps, per_lap = (3, 128) if SIMULATED else (64, 16384)
    found = bare(PROGRAMS / "records", ending, laps, per_lap)
    figure(f"{found['whole']:.0f} of {laps * per_lap}")
    assert found["whole"] == laps * per_lap
    assert ending == "poll" or (found["status"] != 0) == (ending == "trap")


@needs_hardware("the real cuDNN")
def test_batch_norm_training_limits(figure):
    statuses = bare(PROGRAMS / "batch_norm").values
    version = statuses.pop("version")
    refused = {call: int(status) for call, status in statuses.items() if status != 0}
    figure(f"cuDNN {version:.0f} refuses {refused or 'nothing at or just above 131070 and 880801'}")
    assert len(statuses) == 16
    assert not [call for call in refused if call.endswith(("_131070", "_880801"))]


@pytest.mark.parametrize(("image", "needs"), [("scan_sm_60.ptx", 60), ("scan_sm_80.ptx", 80)])
def test_the_driver_loads_our_ptx(image, needs, figure):
    device = bare(*DRIVER_PROBES, "device")
    if device["capability"] < needs:
        pytest.skip(f"needs compute capability {needs / 10}")
    found = bare(*DRIVER_PROBES, "load", PROGRAMS / image, CUDA_CACHE_DISABLE="1")
    figure(f"{found['seconds']:.2f} s with no cache, on driver {device['driver']:.0f}")
    assert found["status"] == 0


@needs_hardware("machine code")
@pytest.mark.parametrize("release", [12, 13])
def test_the_driver_loads_cubins_of_its_own_release_and_older(release, tmp_path, figure):
    device = bare(*DRIVER_PROBES, "device")
    image, kernel = PROGRAMS / "cuda13.fatbin", "write_one"
    if release == 12:
        image, kernel = tmp_path / "scan.cubin", "nanwatch_scan_small"
        source = PROGRAMS / "scan_sm_60.ptx"
        subprocess.run([ptxas_12(), f"-arch=sm_{device['capability']:.0f}", source, "-o", image], check=True)
    status = bare(*DRIVER_PROBES, "load", image, kernel)["status"]
    figure(f"status {status:.0f} on driver {device['driver']:.0f}")
    assert status == 0 or device["driver"] < release * 1000


def ptxas_12():
    """Conda's PyTorch and Triton each bring one."""
    folder = Path(PYTORCH_PYTHON or sys.executable).parent
    for path in [
        *folder.glob("ptxas"),
        *folder.glob("../lib/python*/*-packages/triton/backends/nvidia/bin/ptxas"),
    ]:
        if b"release 12." in subprocess.check_output([path, "--version"]):
            return path
    pytest.skip("there is no ptxas from CUDA 12")


@pytest.mark.parametrize(
    ("mode", "launches"), [("fork_before", [10, 10]), ("fork_after", [10]), ("exit_early", [10])]
)
def test_start_up_and_shutdown_are_clean(mode, launches):
    found = watched(PROGRAMS / "lifetime", mode, SLOW_CYCLES)
    assert mode == "exit_early" or found["child_status"] == 0
    assert [summary["launches"] for summary in found.all("summary")] == launches
