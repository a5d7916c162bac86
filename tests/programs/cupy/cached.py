"""Two faults, one in a kernel that is known by its source and one in a kernel that needs its PTX."""

import os

import cupy as cp

SOURCE = """extern "C" __global__ void take_root(float* x) { x[threadIdx.x] = sqrtf(x[threadIdx.x]); }"""

x = cp.array([4, 1, -1, 9], cp.float32)
cp.log(x).get()  # @ufunc
cp.RawKernel(SOURCE, "take_root")((1,), (4,), (x,))  # @raw
x.get()
os.system("env | grep -E '^(CUPY|CUDA)_' | sort")
