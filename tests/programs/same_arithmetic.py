"""The same few operators on the same data, in either framework.

Usage: same_arithmetic.py torch DTYPE
       same_arithmetic.py paddle DTYPE LOG_FOLDER
"""

import sys

import numpy


def compute(framework, x, y):
    total = x + y
    product = total * y
    grown = framework.exp(total)  # too large for fp16
    return product, grown, framework.log(x)  # one Inf, and one NaN


name, dtype = sys.argv[1:3]
data = [numpy.array(values, dtype) for values in ([2, 3, -4, 0, 6.5, 1], [1, 5, 2, 0, 6, 0.25])]
if name == "torch":
    import torch

    compute(torch, *(torch.from_numpy(array).cuda() for array in data))
    torch.cuda.synchronize()
else:
    import paddle
    from paddle.amp import debugging

    tensors = [paddle.to_tensor(array) for array in data]
    debugging.enable_tensor_checker(
        debugging.TensorCheckerConfig(True, debugging.DebugMode.CHECK_ALL, output_dir=sys.argv[3])
    )
    compute(paddle, *tensors)
