"""Faults in dynamic mode, one after another: run it with --mode CHECK_NAN_INF.

The line that each is to be blamed on ends in a comment such as `# @name`.
"""

import contextlib

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from support import scaler_on_the_cpu


def tensor(*values, trains=False):
    return paddle.to_tensor(values, dtype="float32", stop_gradient=not trains)


def read_by_the_host():
    float(paddle.log(tensor(-1.0))[0])  # @float
    (tensor(0.0) / tensor(0.0)).item()  # @item
    (tensor(1.0, 2.0) / 0).tolist()  # @by_number


def in_views():
    grid = paddle.sqrt(paddle.arange(-1, 11, dtype="float32").reshape([3, 4]))  # @transposed
    grid[1:].numpy()
    (grid.T[:, :2] + 1).numpy()
    whole = paddle.ones([4, 6]) - 2
    column = whole[:, 2]
    column.sqrt_()  # @in_place
    whole[:, 3].numpy()
    whole.sum().numpy()


def in_lists_and_optionals():
    bad = paddle.asin(tensor(2.0, 0.5))  # @list
    paddle.split(paddle.concat([tensor(1.0, 1.0), bad]), 2)[1].numpy()
    weight = paddle.acos(tensor(2.0, 0.5))  # @optional
    F.layer_norm(paddle.randn([3, 2]), 2, weight).numpy()


def in_a_copy():
    target = tensor(1.0)
    target.copy_(paddle.log2(tensor(-1.0)), True)  # @copied
    target.numpy()


def in_a_decision():
    paddle.argmax(paddle.rsqrt(tensor(-1.0, 4.0)))  # @decision


def in_a_divisor():
    tensor(1.0) / paddle.square(tensor(1e30))  # @divisor


def in_running_statistics():
    nn.BatchNorm1D(2)(paddle.exp(paddle.full([4, 2], 100.0)))  # @statistics


def after_an_exception():
    with contextlib.suppress(ValueError, IndexError):
        paddle.gather(tensor(1.0), paddle.to_tensor([7]))
    paddle.log10(tensor(-1.0)).numpy()  # @after_throw


def in_a_masked_row():
    mask = paddle.ones([2, 2]) * -np.inf
    paddle.exp(mask - mask.max()).numpy()  # @masked_row


def in_a_batch():
    batch = paddle.to_tensor(np.array([[np.nan, 1]], "float32"))
    nn.Linear(2, 1)(batch).sum().backward()  # @batch


class Inner(nn.Layer):
    def __init__(self):
        super().__init__()
        self.weight = self.create_parameter([2], default_initializer=nn.initializer.Constant(0))

    def forward(self):
        return paddle.sqrt(self.weight)  # @gradient


class Outer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.blocks = nn.LayerList([Inner()])

    def forward(self):
        return self.blocks[0]()


def in_a_gradient():
    model = Outer()
    optimizer = paddle.optimizer.SGD(parameters=model.parameters())
    (model().sum() + model.blocks[0].weight.sum()).backward()
    optimizer.step()


def in_a_manual_update():
    weight = tensor(0.0, trains=True)
    paddle.pow(weight, 0.5).sum().backward()  # @manual
    with paddle.no_grad():
        weight.subtract_(0.1 * weight.grad)


class Custom(paddle.autograd.PyLayer):
    @staticmethod
    def forward(_, x):
        return x + 1

    @staticmethod
    def backward(_, gradient):
        return paddle.log(-gradient)  # @custom


def in_a_custom_gradient():
    layer = nn.Linear(2, 1)
    optimizer = paddle.optimizer.Momentum(parameters=layer.parameters())
    Custom.apply(layer(paddle.ones([1, 2]))).sum().backward()
    optimizer.step()


def in_the_second_loss():
    weight = tensor(1.0, trains=True)
    paddle.autograd.backward([weight * 2, paddle.log1p(weight - 3)])  # @second_loss


def behind_a_scaler():
    layer = nn.Linear(2, 1)
    optimizer = paddle.optimizer.SGD(parameters=layer.parameters())
    scaler = scaler_on_the_cpu(init_loss_scaling=4, decr_every_n_nan_or_inf=1)
    for _ in range(3):
        loss = paddle.sqrt(layer(paddle.zeros([1, 2]))).sum()  # @scaler
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()


if __name__ == "__main__":
    # A read by the host only warns once a backward pass has run, so those come first.
    read_by_the_host()
    in_views()
    in_lists_and_optionals()
    in_a_copy()
    in_a_decision()
    in_a_divisor()
    in_running_statistics()
    after_an_exception()
    in_a_masked_row()
    in_a_batch()
    in_a_gradient()
    in_a_manual_update()
    in_a_custom_gradient()
    in_the_second_loss()
    behind_a_scaler()
    print(tensor(0.0).place)
