"""The small libraries without which TensorFlow takes no GPU, and those of CUDA 11."""

import os
import subprocess
import sys

import pytest

NANWATCH = os.environ.get("TEST_NANWATCH", "")
pytestmark = pytest.mark.skipif(not NANWATCH, reason="TEST_NANWATCH is not set")


def simulate(program, **variables):
    command = [NANWATCH, "run", "--simulate", sys.executable, "-c", f"from ctypes import *\n{program}"]
    return subprocess.run(
        command, env={**os.environ, **variables}, capture_output=True, text=True, check=True
    )


def test_nvml_lists_every_device_by_index_and_by_the_drivers_bus_id():
    program = """
nvml, driver = CDLL("libnvidia-ml.so.1"), CDLL("libcuda.so.1")
count, by_index, by_bus, bus = c_uint(), c_void_p(), c_void_p(), create_string_buffer(32)
assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetCount_v2(byref(count)) == 0
assert driver.cuInit(0) == driver.cuDeviceGetPCIBusId(bus, 32, 1) == 0
assert nvml.nvmlDeviceGetHandleByPciBusId_v2(bus, byref(by_bus)) == 0
assert nvml.nvmlDeviceGetHandleByIndex_v2(1, byref(by_index)) == 0
print(count.value, by_index.value == by_bus.value, nvml.nvmlDeviceGetHandleByIndex_v2(3, byref(by_index)))
"""
    assert simulate(program, SIMGPU_DEVICES="3", CUDA_VISIBLE_DEVICES="0,1").stdout == "3 True 2\n"


@pytest.mark.parametrize(
    ("library", "function"),
    [
        ("libcufft.so.11", "cufftCreate"),
        ("libcufft.so.10", "cufftPlan3d"),
        ("libcusolver.so.11", "cusolverDnSgetrf"),
        ("libcusparse.so.12", "cusparseXcoo2csr"),
        ("libcusparse.so.11", "cusparseScsrgemm2"),
        ("libcudnn.so.8", "cudnnRNNForwardTraining"),
    ],
)
def test_a_library_that_is_not_simulated_loads_and_says_so(library, function):
    done = simulate(f"print(CDLL('{library}').{function}(byref(c_void_p())) != 0)")
    assert (done.stdout, done.stderr) == ("True\n", f"simgpu: {function} is not simulated\n")


def test_cuda_11_gets_device_properties_of_its_own_size():
    program = """
runtime, version, properties = CDLL('libcudart.so.11.0'), c_int(), create_string_buffer(b'x' * 1100)
assert runtime.cudaRuntimeGetVersion(byref(version)) == runtime.cudaGetDeviceProperties(properties, 0) == 0
print(version.value, c_int.from_buffer(properties, 360).value, properties.raw.index(b'xxxx'))
"""
    assert simulate(program, SIMGPU_CAPABILITY="86").stdout == "11060 8 728\n"


@pytest.mark.parametrize(("major", "bad_parameter", "unsupported"), [(8, 3, 9), (9, 2000, 3000)])
def test_each_cudnn_has_its_own_numbers_for_statuses(major, bad_parameter, unsupported):
    program = f"""
cudnn = CDLL('libcudnn.so.{major}')
cudnn.cudnnGetErrorString.restype = c_char_p
status = cudnn.cudnnCreateTensorDescriptor(None)
print(status, cudnn.cudnnGetErrorString(status).decode(), cudnn.cudnnCTCLoss())
"""
    assert simulate(program).stdout == f"{bad_parameter} CUDNN_STATUS_BAD_PARAM {unsupported}\n"
