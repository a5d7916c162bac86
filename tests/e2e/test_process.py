"""nanwatch among the other things in a process."""

import os
import re
import subprocess
import sys

import pytest
from harness import LIBRARY, PROGRAMS, STOPPED, needs_simulator, place, tagged


def test_the_toolkits_own_runtime_is_given_wrappers(watch):
    # With the stand-in runtime out of the way, and only the driver simulated.
    command = ["env", f"LD_PRELOAD={LIBRARY}", PROGRAMS / "real_runtime", PROGRAMS / "toolkit_cudart.so"]
    _, *entries = watch(command).stdout.splitlines()
    assert len(entries) == 17
    assert [entry for entry in entries if entry.split()[1:] != ["held", "libnanwatch.so"]] == []


def test_a_profiler_gets_cupti_and_checking_goes_on(scenario):
    run = scenario("process", "profiled", "--cupti", "on")
    assert "the profiler saw the launch" in run.stdout
    assert place(run.origin["site"]) == tagged("process.cu", "profiled")


def test_cupti_tells_of_a_launch_that_slips_past_the_wrappers(scenario):
    run = scenario("process", "slips_past", "--cupti", "on")
    assert [run.summary[key] for key in ("launches", "unchecked", "missed_by_wrappers")] == [2, 1, 1]
    assert "root: its launch did not pass the wrappers" in run.stderr


def test_without_cupti_calls_go_by_the_drivers_names(scenario):
    run = scenario("outputs", "passed_on", "--cupti", "off")
    assert place(run.origin["site"]) == tagged("outputs.cu", "passed_on")
    assert run.finding["escape"]["op"].startswith("cuMemcpy")


@needs_simulator
def test_a_cupti_that_cannot_be_used_is_an_error_only_on_demand(watch, tmp_path):
    (tmp_path / "libcupti.so.13").symlink_to(PROGRAMS / "libnext_preload.so")
    command = [
        "sh",
        "-c",
        f'LD_LIBRARY_PATH={tmp_path}:$LD_LIBRARY_PATH LD_PRELOAD={LIBRARY} exec "$0" passed_on',
        PROGRAMS / "outputs",
    ]
    assert watch(command).status == STOPPED
    run = watch(command, "--cupti", "on")
    assert run.status == 2
    assert "cannot subscribe to CUPTI" in run.stderr


def test_a_forked_child_leaves_as_it_would_have(scenario):
    run = scenario("process", "forks")
    assert "the child left with 7" in run.stdout
    assert place(run.origin["site"]) == tagged("process.cu", "forks")


def test_a_device_fault_is_still_the_programs_own(scenario):
    run = scenario("process", "faults")
    assert (run.status, run.stdout) == (9, "start\nerror 700\n")
    assert run.summary["checked"] == 0


def test_buffered_output_survives_a_stop(scenario):
    run = scenario("checker", "buffered_output")
    assert run.status == STOPPED
    assert sorted(run.stdout.splitlines()) == ["from cout", "start"]


@pytest.mark.slow
def test_a_program_that_never_waits_is_stopped_all_the_same(scenario):
    run = scenario("checker", "copies_and_never_waits")
    assert place(run.origin["site"]) == tagged("checker.cu", "copies_and_never_waits")
    assert run.stdout == "start\n"


def test_a_bare_preload_warns_of_a_bad_value_and_uses_the_default(watch):
    run = watch(["env", "NANWATCH_DEBUG_MODE=loud", PROGRAMS / "outputs", "passed_on"])
    assert run.status == STOPPED
    assert "NANWATCH_DEBUG_MODE" in run.stderr.splitlines()[0]


def test_a_process_that_never_uses_cuda_sees_nothing(watch):
    program = (
        "import ctypes, os;"
        "print(len(os.listdir('/proc/self/task')), 'libcuda.so' in open('/proc/self/maps').read(),"
        "hasattr(ctypes.CDLL(None), 'cuInit'))"
    )
    run = watch(["env", f"LD_PRELOAD={LIBRARY}", "NANWATCH_DEBUG_MODE=loud", sys.executable, "-c", program])
    assert (run.status, run.stdout, run.stderr) == (0, "1 False False\n", "")
    assert not run.logs.exists()


@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "theirs first"])
def test_another_preload_still_finds_the_next_definition(watch, order):
    preloads = [str(LIBRARY), str(PROGRAMS / "libnext_preload.so")][::order]
    run = watch(["env", f"LD_PRELOAD={':'.join(preloads)}", "id", "-u"])
    assert run.stdout == f"{os.geteuid()}\n"
    assert set(run.stderr.splitlines()) == {"found the next"}


def test_the_library_needs_only_libc_and_exports_only_its_hooks(watch):
    def words(*command):
        return subprocess.run([*command, LIBRARY], capture_output=True, text=True, check=True).stdout.split()

    needed = {word.strip("[]") for word in words("readelf", "-d") if word.startswith("[")} - {LIBRARY.name}
    assert "libc.so.6" in needed
    assert needed <= {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "ld-linux-x86-64.so.2"}
    exported = words("nm", "-D", "--defined-only", "--format=just-symbols")
    assert "cuLaunchKernel_ptsz" in exported
    vendors = ("cu", "nccl", "nvrtc", "nvJitLink", "__nvJitLink")
    namespaces = "3c10|10tensorflow|3tsl|3egr|3phi|3pir|6paddle|9mindspore"
    of_frameworks = re.compile(rf"_Z(Tv0_n48_)?NK?({namespaces})|(_Z\d+)?TFE?_|set_eval_frame_py$")
    ours = [name for name in exported if not name.startswith((*vendors, "nanwatch_v1_"))]
    others = [name for name in ours if not of_frameworks.match(name)]
    assert sorted(others) == sorted(
        ["InitializeInjectionNvtx2", "__cxa_throw", "abort", "dlsym", "getenv"]
        + [name + form for name in ("creat", "fopen", "open", "openat") for form in ("", "64")]
        + [name + form for name in ("mkdir", "rename", "unlink") for form in ("", "at")]
        + ["remove"]
    )
