"""Runs out of memory in an operator whose result is first read on a later line."""

from common import tensor
from mindspore import nn, ops


class Repeat(nn.Cell):
    def construct(self, x):
        return ops.Tile()(x, (400_000, 400_000))  # @operator


repeated = Repeat()(tensor([[1.0, 2.0]]))  # @call
print(repeated.asnumpy().sum())
