"""Triton kernels for framework_probes.py."""

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def double_kernel(x, size: tl.constexpr):
    offsets = tl.arange(0, size)
    tl.store(x + offsets, tl.load(x + offsets) * 2)


@triton.jit
def square_kernel(x, out):
    tile = x.load([0, 0])
    out.store([0, 0], tl.dot(tile, tile).to(tl.float16))


def double(x):
    double_kernel[(1,)](x, x.numel())


def square(x):
    """A matrix product whose operands are tensor maps, encoded on the host."""
    out = x.clone()
    square_kernel[(1,)](*(TensorDescriptor.from_tensor(tensor, list(x.shape)) for tensor in (x, out)))
    return out
