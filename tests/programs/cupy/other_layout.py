"""A ufunc as a CuPy might generate it whose arrays were bare pointers."""

import cupy as cp

SOURCE = """
struct Indexer { __device__ void set(int) {} __device__ int get() { return threadIdx.x; } };
#define CArray Pointer
template <class T, int> using Pointer = T*;
extern "C"
__global__ void cupy_log__float32_float32(const CArray<float, 1> _raw_in0, CArray<float, 1> _raw_out0) {
Indexer _ind;
int i = threadIdx.x;
_ind.set(i);
_raw_out0[_ind.get()] = logf(_raw_in0[_ind.get()]);
}"""

x = cp.array([4, 1, -1, 9], cp.float32)
y = cp.empty_like(x)
cp.RawKernel(SOURCE, "cupy_log__float32_float32")((1,), (4,), (x, y))  # origin
y.get()
