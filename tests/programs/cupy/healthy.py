"""CuPy's own library, and masks and missing values, in pooled blocks that have just held NaN."""

import cupy as cp
import numpy as np
from cupyx import jit
from cupyx.scipy import ndimage, special, stats

values = np.random.default_rng(0).normal(size=(6, 8)).astype(np.float32)
x = cp.asarray(values)
missing = cp.asarray(np.where(values > 1, np.nan, values))  # @missing
mask = cp.ElementwiseKernel("T x, bool keep", "T y", "y = keep ? x : T(__int_as_float(0xff800000))", "mask")
only_where = cp.ElementwiseKernel("T x", "T y", "if (x > 0) y = x", "only_where")
unless = cp.ElementwiseKernel("T x", "T y", "if (x <= 0) { continue; } /* } */ y = x", "unless")


@cp.fuse()
def gate(a, b):
    return cp.tanh(a) * b + 1


@jit.rawkernel()
def twice(source, target):
    target[jit.threadIdx.x] = source[jit.threadIdx.x] * 2


def doubled():
    out = cp.empty(48, cp.float32)
    twice[1, 48](x.ravel(), out)
    return out


def assigned(index):
    y = x.copy()
    y[index] = -np.inf
    return y


def filled():
    y = cp.empty(5, cp.float64)
    y.fill(np.nan)
    return y


def half_written(kernel):
    y = cp.empty_like(x)
    kernel(x, y)
    return cp.where(x > 0, y, 0)


WORK = [
    lambda: special.softmax(mask(x, x > -1), axis=1),
    lambda: mask(x, x > 0),
    lambda: -assigned(x > 0),
    lambda: assigned(cp.asarray([1, 2])),
    lambda: cp.stack([mask(x[0], x[0] > 0)] * 9) + 1,
    lambda: cp.concatenate([missing[:, :1], *[missing[:, ::-2]] * 9], axis=1) * 2,
    lambda: cp.nanmean(missing, axis=0),
    lambda: cp.full(9, -1, cp.int32),
    filled,
    lambda: half_written(only_where),
    lambda: half_written(unless),
    doubled,
    lambda: gate(x, x[0]),
    lambda: ndimage.gaussian_filter(x, 1),
    lambda: ndimage.zoom(x, 1.5, order=1),
    lambda: ndimage.median_filter(x, 3),
    lambda: ndimage.shift(x, 1, order=0, cval=np.nan),
    lambda: special.logsumexp(x, axis=1),
    lambda: stats.zscore(x),
    lambda: cp.cumsum(x, axis=1),
    lambda: cp.pad(x, 1, constant_values=np.inf),
    lambda: x[::-1, ::-2] * 2,
    lambda: x.argmax(axis=1),
    lambda: x @ x.T,
    lambda: x[x > 0],
    lambda: (x + 1j).imag * 2,
    lambda: cp.histogram(x, 4)[0],
]

zeros = cp.zeros(128, cp.float32)
for work in WORK:
    stale = [zeros / zeros for _ in range(8)]  # @stale
    del stale
    print(work().get().tobytes().hex())
