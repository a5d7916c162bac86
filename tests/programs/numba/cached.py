"""Two faults, in kernels that Numba and cuda.core keep in caches. Its argument is the latter's folder."""

import math
import os
import sys

import numpy as np
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
from cuda.core.utils import FileStreamProgramCache
from numba import cuda

SOURCE = """extern "C" __global__ void take_root(float* x) { x[threadIdx.x] = sqrtf(x[threadIdx.x]); }"""


@cuda.jit(cache=True)
def take_log(x):
    x[cuda.grid(1)] = math.log(x[cuda.grid(1)])


x, y = (cuda.to_device(np.array([4, 1, -1, 9], np.float32)) for _ in range(2))
take_log[1, 4](x)  # @numba
x.copy_to_host()
print("hits", sum(take_log.stats.cache_hits.values()))

device = Device()
device.set_current()
program = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}"))
kernel = program.compile("cubin", cache=FileStreamProgramCache(sys.argv[1])).get_kernel("take_root")
address = y.__cuda_array_interface__["data"][0]
launch(device.default_stream, LaunchConfig(grid=1, block=4), kernel, address)  # @cuda_core
y.copy_to_host()
os.system("env | grep -E '^(NUMBA|CUDA)_' | sort")
