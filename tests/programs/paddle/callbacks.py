"""A finding just before Paddle's C++ calls into Python. Its argument says where."""

import sys

import paddle


class Identity(paddle.autograd.PyLayer):
    @staticmethod
    def forward(_, x):
        return x.clone()

    @staticmethod
    def backward(_, gradient):
        return gradient


weight = -paddle.ones([2])
weight.stop_gradient = False
result = paddle.log(weight)  # @born
try:
    if sys.argv[1] == "first_read":
        result.numpy()
    elif sys.argv[1] == "hook":
        result.register_hook(lambda gradient: gradient * 2)
        result.sum().backward()
    else:
        Identity.apply(result).sum().backward()
    print("went on")
finally:
    print("unwound")
