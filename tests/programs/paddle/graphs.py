"""Faults in static graphs, one after another: run it with --mode CHECK_NAN_INF."""

import numpy as np
import paddle
from paddle import nn, static


class Branching(nn.Layer):
    def forward(self, x):
        if x.sum() < 0:
            x = paddle.log(x)  # @branch
        return x


class Root(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(2, 2)

    def forward(self, x):
        return paddle.sqrt(self.linear(x))  # @traced_gradient


def traced():
    def arcsine(x):
        return paddle.asin(x + 1) * 2  # @partly_traced

    paddle.jit.to_static(arcsine)(paddle.ones([2])).numpy()
    paddle.jit.to_static(Branching(), full_graph=True)(-paddle.ones([2])).numpy()


def traced_training():
    model = paddle.jit.to_static(Root(), full_graph=True)
    optimizer = paddle.optimizer.SGD(parameters=model.parameters())
    model(paddle.zeros([1, 2])).sum().backward()
    optimizer.step()


def run_program(build, batches, optimizer=None):
    paddle.enable_static()
    main, startup = static.Program(), static.Program()
    with static.program_guard(main, startup):
        result = build(static.data("x", [1, 2]))
        if optimizer:
            optimizer().minimize(result)
    executor = static.Executor()
    executor.run(startup)
    for batch in batches:
        executor.run(main, {"x": np.full([1, 2], batch, "float32")}, [result])  # @run
    paddle.disable_static()


def fetched(x):
    return paddle.acos(x) + 1  # @fetched


def late_loss(x):
    scale = static.nn.fc(x, 2).mean()
    return scale + paddle.log(x).mean()  # @late_loss


def gradient(x):
    hidden = static.nn.fc(x, 2)
    return paddle.pow(hidden, 0.5).mean()  # @gradient


if __name__ == "__main__":
    traced()
    run_program(fetched, [0, 2])
    run_program(late_loss, [1, 1, -1], paddle.optimizer.Adam)
    run_program(gradient, [0], paddle.optimizer.SGD)
    traced_training()
    print(paddle.ones([1]).place)
