"""Trains a small network with convolution and masked attention. With `fault`, step 2 has a blank image.

With `scaled`, the loss is scaled so far that the first steps overflow and are skipped.
"""

import mindspore
import numpy as np
from common import WORDS, tensor
from mindspore import nn, ops


class Attention(nn.Cell):
    def __init__(self):
        super().__init__()
        self.query, self.key = nn.Dense(4, 4), nn.Dense(4, 4)
        self.mask = tensor(np.triu(np.full((4, 4), -np.inf), 1))
        self.score, self.mix, self.softmax = (
            ops.BatchMatMul(transpose_b=True),
            ops.BatchMatMul(),
            nn.Softmax(),
        )

    def construct(self, x):
        return self.mix(self.softmax(self.score(self.query(x), self.key(x)) + self.mask), x)


class Scale(nn.Cell):
    def construct(self, images):
        variance = ops.ReduceMean(keep_dims=True)(images * images, (1, 2, 3))
        return images / ops.Sqrt()(variance)  # @scale


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.scale = Scale()
        self.features = nn.SequentialCell(
            [nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2, 2)]
        )
        self.attention, self.norm = Attention(), nn.LayerNorm((4,))
        self.head = nn.SequentialCell([nn.Tanh(), nn.Flatten(), nn.Dense(16, 3)])

    def construct(self, images):
        x = self.features(self.scale(images)).reshape((-1, 4, 4))
        return self.head(self.norm(x + self.attention(x))).astype(mindspore.float32)


net = Net()
with_loss = nn.WithLossCell(net, nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean"))
optimizer = nn.Adam(net.trainable_params(), 0.01)
if "scaled" in WORDS:
    net.head.to_float(mindspore.float16)
    step = nn.TrainOneStepWithLossScaleCell(
        with_loss, optimizer, nn.DynamicLossScaleUpdateCell(2**26, 256, 100)
    )
else:
    step = nn.TrainOneStepCell(with_loss, optimizer)
step.set_train()
for number in range(4):
    images = np.random.randn(2, 1, 4, 4)
    if "fault" in WORDS and number == 2:
        images[1] = 0
    result = step(tensor(images), tensor([0, 2], mindspore.int32))
    print(*(each.asnumpy() for each in (result if "scaled" in WORDS else [result])), flush=True)
