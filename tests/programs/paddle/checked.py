"""NaNs and Infs that spread through many operators. With `static`, they are those of a graph."""

import sys

import paddle
import paddle.nn.functional as F
from paddle import nn


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(4, 6), nn.Linear(6, 3)

    def forward(self, x):
        hidden = F.relu(self.first(x))
        hidden = paddle.log(hidden) + hidden / hidden.sum(1, keepdim=True)
        left, right = paddle.split(hidden.T.T, 2, axis=1)
        hidden = paddle.concat([paddle.tanh(left) * left, right.astype("float64").astype("float32")], axis=1)
        return self.second(hidden - 1).reshape([-1]).mean()


paddle.seed(0)
net = paddle.jit.to_static(Net(), full_graph=True) if "static" in sys.argv else Net()
optimizer = paddle.optimizer.SGD(parameters=net.parameters())
loss = net(paddle.randn([5, 4]))
loss.backward()
optimizer.step()
