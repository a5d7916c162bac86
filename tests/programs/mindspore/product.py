"""Overflows in cuBLAS, which is all that MindSpore 2.x can run on the simulated GPU besides cuDNN."""

from common import tensor
from mindspore import nn, ops

multiply = ops.MatMul()


class Cube(nn.Cell):
    def construct(self, x):
        square = multiply(x, x)
        return multiply(square, x)  # origin


print(Cube()(tensor([[1e15, 0.0], [0.0, 1.0]])).asnumpy())
