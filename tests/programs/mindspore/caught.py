"""Goes on after a kernel has thrown, and then makes a NaN."""

import mindspore
from common import tensor, weight
from mindspore import ops

try:
    ops.ScatterNdUpdate()(weight([1.0], "short"), tensor([[-7]], mindspore.int32), tensor([1.0])).asnumpy()
except (RuntimeError, ValueError):
    print("caught")
root = ops.Sqrt()(tensor([-1.0]))  # origin
print(ops.Argmax()(root).asnumpy())
