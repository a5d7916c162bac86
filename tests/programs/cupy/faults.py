"""Faults in CuPy, each of which reaches the host. The arguments name those to run; by default, all."""

import contextlib
import os
import sys

import cupy as cp
import numpy as np

FAULTS = {}


def fault(function):
    FAULTS[function.__name__] = function
    return function


def table():
    """Its one negative element is at [2, 4]."""
    values = np.arange(1, 25, dtype=np.float32).reshape(4, 6)
    values[2, 4] = -1
    return cp.asarray(values)


@fault
def strided():
    return cp.sqrt(table()[:, ::2])  # @strided


@fault
def reversed_view():
    return cp.log(table()[::-1, ::-1])  # @reversed_view


@fault
def over_a_stale_nan():
    x = table()
    harmless = cp.sqrt(x[:, ::2])
    block = harmless.data.ptr
    del harmless
    again = cp.sqrt(x[:, ::2])  # @over_a_stale_nan
    assert again.data.ptr == block
    return again


@fault
def in_one_half():
    x = table()
    out = cp.empty_like(x)
    cp.sqrt(x[:, ::2], out=out[:, ::2])  # @in_one_half
    cp.sqrt(x[:, 1::2], out=out[:, 1::2])
    return out


@fault
def by_a_constant_zero():
    return table() / 0  # @by_a_constant_zero


@fault
def half_sum():
    return cp.asarray(np.full((2, 8), 30000, np.float16)).sum(axis=1)  # @half_sum


@fault
def masked_row():
    scores = cp.asarray(np.full((2, 3), -np.inf, np.float32))
    return scores - scores.max(axis=1, keepdims=True)  # @masked_row


@fault
def hidden_by_argmax():
    scores = cp.sqrt(table()[:, ::2])  # @hidden_by_argmax
    return scores.argmax(axis=1)


@fault
def elementwise_kernel():
    root = cp.ElementwiseKernel("T area, T scale", "T side", "side = sqrt(area) * scale", "side_of")
    return root(table().T, 2)  # @elementwise_kernel


@fault
def raw_kernel():
    source = """extern "C" __global__ void roots(const float* x, float* y, int n) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) y[i] = sqrtf(x[i]);
    }"""
    out = cp.empty(24, cp.float32)
    cp.RawKernel(source, "roots")((1,), (32,), (table(), out, 24))  # @raw_kernel
    return out


@fault
def fused():
    @cp.fuse()
    def entropy(p):
        return -p * cp.log(p)

    return entropy(table())  # @fused


@fault
def reduction_kernel():
    total = cp.ReductionKernel("T x", "T y", "log(x)", "a + b", "y = a", "0", "sum_of_logs")
    return total(table(), axis=0)  # @reduction_kernel


@fault
def only_where():
    x = table()
    out = cp.zeros_like(x)
    cp.log(x, out=out, _where=x < 5)  # @only_where
    return out


@fault
def through_indexing():
    roots = cp.sqrt(table())  # @through_indexing
    out = cp.zeros((3, 6), cp.float32)
    out[cp.asarray([0, 2])] = roots[cp.asarray([1, 2])]
    return cp.cumsum(out)


@fault
def through_concatenate():
    roots = cp.sqrt(table())  # @through_concatenate
    return cp.concatenate([roots[row] for row in range(4)] * 3)


@fault
def through_a_product():
    roots = cp.sqrt(table())  # @through_a_product
    return roots @ roots.T


@fault
def through_scipy():
    from cupyx.scipy import ndimage

    roots = cp.sqrt(table())  # @through_scipy
    return ndimage.gaussian_filter(roots, 1)


@fault
def in_scipy():
    from cupyx.scipy import special

    return special.ndtri(table() / 30)  # @in_scipy


@fault
def complex_division():
    z = (table() + 1) * 1j
    return z / z  # @complex_division


@fault
def through_uneven_concatenate():
    roots = cp.sqrt(table())  # @through_uneven_concatenate
    return cp.concatenate([roots[:, ::-1], *[table()[:, :1]] * 9], axis=1)


@fault
def under_a_boundary():
    field = cp.sqrt(table())  # @under_a_boundary
    field[:, 0] = 0
    return field


@fault
def linked_by_the_driver():
    source = """extern "C" __global__ void logs(float* x) { x[threadIdx.x] = logf(x[threadIdx.x]); }"""
    # CuPy looks for it beside NVRTC, which under --simulate is a stand-in.
    if "CUDA_PATH" in os.environ:
        cp.cuda.compiler._cudadevrt = os.environ["CUDA_PATH"] + "/lib64/libcudadevrt.a"
    x = table()
    cp.RawKernel(source, "logs", options=("-dc",))((1,), (24,), (x,))  # @linked_by_the_driver
    return x


@contextlib.contextmanager
def cub_blocks():
    """CuPy's default, less the precompiled part, which cannot start on the simulated GPU."""
    before = cp._core.get_reduction_accelerators()
    cp._core.set_reduction_accelerators(["cub"])
    yield
    cp._core.set_reduction_accelerators(before)


@fault
def through_cub_blocks():
    roots = cp.sqrt(cp.tile(table(), (1, 50)))  # @through_cub_blocks
    with cub_blocks():
        return cp.tile(roots.max(axis=1), 50).max()


@fault
def hidden_by_cub_argmax():
    roots = cp.sqrt(cp.tile(table(), (1, 50)))  # @hidden_by_cub_argmax
    with cub_blocks():
        return roots.argmax(axis=1)


if __name__ == "__main__":
    for name in sys.argv[1:] or FAULTS:
        FAULTS[name]().get()
        print(name, flush=True)
