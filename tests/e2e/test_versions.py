"""NVIDIA's own user-mode driver, with no device, and pip's PyTorch on CPU tensors."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import LIBRARY, TESTS, needs_simulator, place


def each_of(variable, name_of):
    paths = [Path(path) for path in os.environ.get(variable, "").split(":") if path]
    absent = pytest.param(None, marks=pytest.mark.skip(reason="scripts/test --versions installs it"))
    return [pytest.param(path, id=name_of(path)) for path in paths] or [absent]


pytestmark = pytest.mark.slow
drivers = pytest.mark.parametrize("driver", each_of("TEST_NVIDIA_DRIVERS", lambda path: path.parent.name))
pythons = pytest.mark.parametrize(
    "python", each_of("TEST_PIP_PYTORCH_PYTHONS", lambda path: path.parents[1].name)
)

# Run by root, the driver's cuInit creates /dev/nvidiactl. This user may read all files, and do nothing else.
NOT_AS_ROOT = [
    *("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--securebits=+no_setuid_fixup"),
    *("--inh-caps=-all,+dac_read_search", "--ambient-caps=+dac_read_search"),
    "--bounding-set=-all,+dac_read_search",
] * (os.geteuid() == 0)

# The forms before CUDA 11.7 are off unless the kernel module is loaded with an option.
OLD_FORMS = {"cuStreamWriteValue32", "cuStreamWriteValue64", "cuStreamBatchMemOp"}
# Its first form gives out no nodes, so it need not be followed.
OLD_FORMS.add("cuStreamGetCaptureInfo")
# CUDA arrays are not followed, and a query writes nothing.
NOT_FOLLOWED = r"cuMemcpy(Ato.|.toA)(Async)?|cuGraphMem(cpy|set)NodeGetParams"


@drivers
def test_each_entry_point_gets_the_hook_that_is_made_for_it(watch, record_property, driver):
    files = [(driver / "libcuda.so.1").resolve(), LIBRARY.resolve()]
    run = watch([sys.executable, TESTS / "programs/entry_points.py", *files], simulate=False)
    assert (run.status, run.stderr) == (0, "")
    found = json.loads(run.stdout)
    wrapped = [answer for answer in found["answers"] if answer["hook"]]
    bare = [answer for answer in found["answers"] if not answer["hook"]]
    record_property("figure", f"{found['questions']} questions, {len(wrapped)} functions wrapped")

    # A driver has no answer for entry points that are newer than it, or older than CUDA 11.
    assert len(wrapped) > 0.85 * sum(bool(re.match("cu[A-Z]", hook)) for hook in found["hooks"])
    assert [answer for answer in wrapped if answer["hook"] not in answer["exports"]] == []
    assert [answer for answer in bare if set(answer["exports"]) & set(found["hooks"])] == []
    hooked_names = {answer["name"] for answer in wrapped}
    other_forms = [answer for answer in bare if answer["name"] in hooked_names]
    assert [a for a in other_forms if a["name"] not in OLD_FORMS or a["last_version"] >= 11070] == []
    writers = {answer["name"] for answer in bare if re.search("Launch|Memcpy|Memset", answer["name"])}
    assert {name for name in writers if not re.fullmatch(NOT_FOLLOWED, name)} == set()


@drivers
@pythons
def test_pytorch_starts_as_it_would_have(watch, python, driver):
    if subprocess.run([*NOT_AS_ROOT, "true"]).returncode != 0:
        pytest.skip("cannot run as another user than root")
    program = (
        "import ctypes, torch; print(torch.cuda.is_available(), ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"
    )
    variables = {"LD_LIBRARY_PATH": str(driver), "CUDA_VISIBLE_DEVICES": ""}
    bare, watched = (
        watch([*NOT_AS_ROOT, python, "-c", program], env={**variables, "NANWATCH_ENABLE": on}, simulate=False)
        for on in "01"
    )
    assert (bare.status, bare.stdout) == (0, "False True\n"), bare.stderr
    *others, last = watched.stderr.splitlines()
    assert (watched.status, watched.stdout, others) == (0, bare.stdout, bare.stderr.splitlines())
    assert last.startswith("nanwatch: nothing was watched: PyTorch was loaded, but CUDA failed to start")


@needs_simulator
@pythons
def test_pytorch_starts_and_copies_on_the_simulated_gpu(watch, python):
    """Its kernels have no PTX, so that is as far as it goes."""
    run = watch([python, "-c", "import torch; print(torch.ones(2).cuda().tolist())"], "--cupti", "on")
    assert (run.status, run.stdout) == (0, "[1.0, 1.0]\n"), run.stderr
    # Any new release may try an optional call that the simulated GPU lacks, and that is not nanwatch's doing.
    lines = [line for line in run.stderr.splitlines() if not re.fullmatch(r"simgpu: .* not simulated", line)]
    assert lines == ["nanwatch: nothing was watched: PyTorch was loaded, but it launched no kernel"]


EXPECTED = {case["name"]: case for case in json.loads((TESTS / "cases/expected.json").read_text())}


@pythons
@pytest.mark.parametrize(
    "name", ["sqrt_grad_zero", "fp16_adam_eps", "masked_softmax_row", "train_transformer"]
)
def test_pytorchs_operators_are_traced_on_the_cpu(watch, python, name):
    case = EXPECTED[name]
    script = TESTS / "cases" / case["kind"] / f"{name}.py"
    run = watch([python, script], "--devices", "gpu,cpu", env={"CASE_DEVICE": "cpu"}, simulate=False)
    assert "not one that nanwatch knows" not in run.stderr
    if case["kind"] == "healthy":
        assert (run.status, run.stdout) == (0, "ok\n"), run.stderr
        assert run.summary["checked"] > 0
    else:
        file, line = place(run.origin["site"])
        assert file == script.name and line in case["lines"], run.stderr
        assert run.origin["op"].removeprefix("aten::").rstrip("_") in case["ops"]
