"""Many of Paddle's layers, losses and optimizers on healthy data, in memory that starts out full of NaNs.

It prints a digest of all results. With `static`, Paddle's own layers run as graphs.
"""

import ctypes
import hashlib
import sys
import tempfile

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn, optimizer

M_PERTURB = -6
digest = hashlib.sha256()


def keep(tensor):
    values = tensor.numpy()
    assert np.isfinite(values).all()
    digest.update(values.tobytes())


class Function(nn.Layer):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def layers_of_images():
    return [
        nn.BatchNorm2D(4),
        nn.BatchNorm2D(4, use_global_stats=True),
        nn.BatchNorm(4),
        nn.InstanceNorm2D(4),
        nn.GroupNorm(2, 4),
        nn.LayerNorm(4),
        nn.LocalResponseNorm(3),
        nn.Conv2D(4, 4, 3, groups=4),
        nn.Conv2DTranspose(4, 2, 2),
        nn.MaxPool2D(2, return_mask=True),
        nn.AdaptiveAvgPool2D(1),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.PReLU(4),
        nn.RReLU(),
        nn.Dropout(),
        nn.Maxout(2),
    ]


def layers_of_sequences():
    return [
        nn.LSTM(4, 3, 2),
        nn.GRU(4, 3, direction="bidirect"),
        nn.SimpleRNN(4, 3),
        nn.MultiHeadAttention(4, 2),
    ]


def functions_of_matrices():
    labels, lengths = paddle.to_tensor([1, 0, 3, 2]), paddle.to_tensor([2, 2])
    return [
        lambda x: F.nll_loss(F.log_softmax(x), labels, reduction="none"),
        lambda x: F.cross_entropy(x, labels, ignore_index=3),
        lambda x: F.smooth_l1_loss(x, x.T.detach()),
        lambda x: F.binary_cross_entropy(F.sigmoid(x), F.sigmoid(x.T).detach()),
        lambda x: F.ctc_loss(x.reshape([2, 2, 4]), paddle.ones([2, 1], "int32"), lengths, lengths - 1),
        lambda x: paddle.einsum("ij,kj->ik", x, x),
        lambda x: paddle.linalg.cholesky(x @ x.T + paddle.eye(4)),
        lambda x: paddle.linalg.svd(x)[1],
        lambda x: paddle.linalg.eigvalsh(x + x.T),
        lambda x: paddle.linalg.norm(x, np.inf, axis=1),
        lambda x: paddle.fft.rfft(x).abs(),
        lambda x: paddle.logcumsumexp(x, 0) + paddle.logsumexp(x),
        lambda x: paddle.topk(x, 2)[0] + paddle.sort(x)[:, ::2],
        lambda x: paddle.stack(paddle.unbind(x)[1:]).flip(0).clip(-np.inf, 1),
        lambda x: paddle.add_n(paddle.meshgrid(x[0], x[:, 1])),
        lambda x: paddle.scatter(x, labels[:2], x[2:]),
    ]


def differentiate(layer, shape):
    if "static" in sys.argv and not isinstance(layer, Function):
        layer = paddle.jit.to_static(layer, full_graph=True)
    for switch in (layer.train, layer.eval):
        switch()
        x = paddle.randn(shape)
        x.stop_gradient = False
        result = layer(x)
        result = result[0] if isinstance(result, (tuple, list)) else result
        keep(result)
        if layer.training:
            result.sum().backward()
            keep(x.grad)


def optimize():
    kinds = ["SGD", "Momentum", "Adam", "AdamW", "Adamax", "Adagrad", "Adadelta", "RMSProp", "Lamb"]
    for kind, options in [*((kind, {}) for kind in kinds), ("Adam", {"use_multi_tensor": True})]:
        layer = nn.Linear(2, 2)
        chosen = getattr(optimizer, kind)(0.1, parameters=layer.parameters(), **options)
        loss = layer(paddle.ones([1, 2])).sum()
        loss.backward()
        chosen.minimize(loss) if kind == "SGD" else chosen.step()
        keep(layer.weight)


def fit_and_serve():
    network = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1D(4))
    model = paddle.Model(network)
    model.prepare(optimizer.Adam(parameters=network.parameters()), nn.MSELoss())
    rows = paddle.io.TensorDataset([paddle.randn([8, 4]), paddle.randn([8, 4])])
    model.fit(rows, batch_size=4, shuffle=False, verbose=0)
    with tempfile.TemporaryDirectory() as folder:
        paddle.jit.save(network, f"{folder}/net", [paddle.static.InputSpec([None, 4])])
        keep(paddle.jit.load(f"{folder}/net")(paddle.ones([2, 4])))


if __name__ == "__main__":
    # From now on malloc sets every bit of what it hands out.
    ctypes.CDLL(None).mallopt(M_PERTURB, 0x100)
    paddle.seed(0)
    for each in layers_of_images():
        differentiate(each, [2, 4, 4, 4])
    for each in layers_of_sequences():
        differentiate(each, [2, 3, 4])
    for each in functions_of_matrices():
        differentiate(Function(each), [4, 4])
    optimize()
    fit_and_serve()
    print(paddle.ones([1]).place, digest.hexdigest())
