"""Healthy idioms that are full of non-finite values. It prints how many steps it has made."""

import tempfile

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from support import scaler_on_the_cpu


def masks():
    scores = paddle.randn([4, 4])
    above = paddle.triu(paddle.ones([4, 4]), 1) > 0
    assigned = scores.clone()
    assigned[0, 1:] = -np.inf
    for masked in (
        scores + paddle.triu(paddle.ones([4, 4]) * -np.inf, 1),
        scores + paddle.triu(paddle.full([4, 4], -np.inf), 1),
        scores + paddle.to_tensor(np.triu(np.full([4, 4], -np.inf, "float32"), 1)),
        paddle.masked_fill(scores, above, -np.inf),
        F.pad(scores, [0, 0, 0, 1], value=-np.inf),
        assigned,
    ):
        masked.numpy()
        assert np.isfinite(F.softmax(masked.T.T / 2).numpy()).all()
        paddle.argmax(masked, axis=1)


def leave_nans_in_free_memory():
    for size in (1, 8, 16, 64):
        junk = [paddle.full([size], np.nan) for _ in range(16)]
        del junk


def unwritten_memory():
    layer = nn.BatchNorm1D(8)
    layer.eval()
    batch = paddle.randn([4, 8])
    leave_nans_in_free_memory()
    layer(batch).numpy()
    leave_nans_in_free_memory()
    buffer = paddle.empty([2, 8])
    buffer[0], buffer[1] = batch[0], batch[1]
    buffer.numpy()


def missing_values():
    data = paddle.to_tensor(np.array([1, np.nan, 3], "float32"))
    data.numpy()
    assert float(paddle.where(paddle.isnan(data), paddle.zeros_like(data), data).sum()) == 4


def overflows_under_a_scaler():
    layer = nn.Linear(2, 1, weight_attr=nn.initializer.Constant(0))
    optimizer = paddle.optimizer.AdamW(parameters=layer.parameters(), grad_clip=nn.ClipGradByGlobalNorm(1))
    scaler = scaler_on_the_cpu(init_loss_scaling=2.0**127, decr_ratio=2.0**-40, decr_every_n_nan_or_inf=1)
    for _ in range(3):
        scaler.scale(layer(paddle.full([1, 2], 8.0)).sum()).backward()
        scaler.unscale_(optimizer)
        layer.weight.grad.abs().max()
        scaler.step(optimizer)
        scaler.update()
        optimizer.clear_grad()
    assert float(scaler.state_dict()["scale"][0]) == 2.0**87
    return 3


def two_optimizers_and_accumulation():
    rows, head = nn.Embedding(5, 4, sparse=True), nn.Linear(4, 1)
    optimizers = [paddle.optimizer.Adam(parameters=layer.parameters()) for layer in (rows, head)]
    for _ in range(2):
        head(rows(paddle.to_tensor([1, 3]))).mean().backward()
    for optimizer in optimizers:
        optimizer.step()
    head.clear_gradients()
    return 2


def under_the_profiler():
    with tempfile.TemporaryDirectory() as folder:
        profiler = paddle.profiler.Profiler(
            targets=[paddle.profiler.ProfilerTarget.CPU],
            on_trace_ready=lambda done: done.export(f"{folder}/trace.json"),
        )
        with profiler:
            paddle.tanh(paddle.ones([2]))
        with open(f"{folder}/trace.json") as trace:
            assert "tanh dygraph" in trace.read()


if __name__ == "__main__":
    paddle.seed(0)
    masks()
    unwritten_memory()
    missing_values()
    # In a build for CUDA, Paddle's profiler does not start without a GPU.
    if paddle.device.cuda.device_count() > 0 or not paddle.is_compiled_with_cuda():
        under_the_profiler()
    steps = overflows_under_a_scaler() + two_optimizers_and_accumulation()
    print(paddle.ones([1]).place, steps)
