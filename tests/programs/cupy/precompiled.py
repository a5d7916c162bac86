"""Launches two of the CUB kernels in CuPy's wheel as sum() and argmax() do by default.

CuPy itself does that through a static runtime, which cannot start on the simulated GPU.
"""

import ctypes
import re
import struct
from pathlib import Path

import cupy as cp
import numpy as np
from cupy.cuda import cub

FATBIN_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
binary = Path(cub.__file__).read_bytes()
driver = ctypes.CDLL("libcuda.so.1")
x = cp.asarray(np.tile(np.float32([4, 1, -1, 9]), 20))
module = ctypes.c_void_p()
assert driver.cuModuleLoadFatBinary(ctypes.byref(module), binary[binary.index(FATBIN_MAGIC) :]) == 0


def reduce(template_arguments, threads, source, result):
    name = re.search(rb"_ZN3cub\w*DeviceReduceSingleTileKernel\w*" + template_arguments + rb"\w*", binary)[0]
    function = ctypes.c_void_p()
    assert driver.cuModuleGetFunction(ctypes.byref(function), module, name) == 0
    # The operation, its first value and the transform are empty or zero.
    values = [source.data.ptr, result.data.ptr, source.size, 0, 0, 0]
    buffers = [ctypes.create_string_buffer(struct.pack("Q", value), 32) for value in values]
    arguments = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
    assert driver.cuLaunchKernel(function, 1, 1, 1, threads, 1, 1, 0, None, arguments, None) == 0
    result.get()


reduce(rb"policy_hubIfj\w*4plusIv", 512, cp.sqrt(x), cp.empty((), cp.float32))  # @summed
reduce(rb"6ArgMax\w*ArgIndexInputIteratorIPf", 256, cp.log(x), cp.empty(2, cp.int32))  # @searched
