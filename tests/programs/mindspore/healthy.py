"""Makes NaN and Inf on purpose, in ways that must not stop it."""

import mindspore
import numpy as np
from common import tensor, weight
from mindspore import ParameterTuple, dataset, nn, ops

total, select, is_finite = ops.ReduceSum(), ops.Select(), ops.IsFinite()
assign, assign_add, zeros_like = ops.Assign(), ops.AssignAdd(), ops.ZerosLike()
gradients_of = ops.GradOperation(get_by_list=True, sens_param=True)


class Guarded(nn.Cell):
    """Its weights have a finite gradient, and the deepest tensor that they need is not the loss."""

    def __init__(self):
        super().__init__()
        self.weight = weight([1.0, 2.0], "guarded")

    def construct(self, x):
        ratio = x / x
        return total(select(is_finite(ratio), ratio, zeros_like(x)) * self.weight * self.weight)


class Accumulate(nn.Cell):
    """Sums scaled gradients into a buffer, which it clears instead of using when they have overflowed."""

    def __init__(self):
        super().__init__()
        self.net = Guarded()
        self.weights = ParameterTuple(self.net.trainable_params())
        self.sum = mindspore.Parameter(tensor([0.0, 0.0]), name="sum", requires_grad=False)

    def construct(self, x, scale):
        assign_add(self.sum, gradients_of(self.net, self.weights)(x, scale)[0])
        usable = select(is_finite(self.sum), self.sum, zeros_like(x))
        assign(self.sum, usable)
        return usable


class Classifier(nn.Cell):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(5, 4)
        self.layers = nn.SequentialCell([nn.Flatten(), nn.Dropout(), nn.Dense(8, 2), nn.Sigmoid()])

    def construct(self, tokens):
        return self.layers(self.embed(tokens))


accumulate = Accumulate()
for scale in [1.0, 3e38, 1.0]:
    print(accumulate(tensor([0.0, 3.0]), tensor(scale)).asnumpy())

net = Classifier()
columns = np.random.randint(5, size=(6, 2), dtype=np.int32), np.random.rand(6, 2).astype(np.float32)
batches = dataset.NumpySlicesDataset(columns, ["tokens", "label"], shuffle=False).batch(2)
model = mindspore.Model(net, nn.MSELoss(), nn.SGD(net.trainable_params(), 0.1))
model.train(2, batches, dataset_sink_mode=True)
print("ok")
