"""Run by `nanwatch doctor`: computes a NaN in the framework that is named, if that is installed."""

import importlib
import importlib.util
import math
import sys
from typing import Any


def describe(version: str, *, is_on_gpu: bool, cuda: object) -> None:
    """`cuda` is the version that it was built for, or something false if it was not."""
    # Flushed, since the NaN ends the process.
    for fact in (version, "gpu" if is_on_gpu else "cpu", cuda or "none"):
        print("fact:", fact, flush=True)


def is_installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def plant_in_torch(torch: Any) -> None:
    has_gpu = torch.cuda.is_available()
    describe(torch.__version__, is_on_gpu=has_gpu, cuda=torch.version.cuda)
    zeros = torch.zeros(4, device="cuda" if has_gpu else "cpu")
    (zeros / zeros).sum().item()


def plant_in_jax(jax: Any) -> None:
    cuda = next((major for major in (13, 12) if is_installed(f"jax_cuda{major}_plugin")), None)
    describe(jax.__version__, is_on_gpu=jax.default_backend() == "gpu", cuda=cuda)
    jax.numpy.log(jax.numpy.array([1.0, -1.0])).tolist()


def plant_in_tensorflow(tf: Any) -> None:
    has_gpu = bool(tf.config.list_physical_devices("GPU"))
    describe(tf.__version__, is_on_gpu=has_gpu, cuda=tf.sysconfig.get_build_info().get("cuda_version"))
    tf.math.log(tf.constant([1.0, -1.0])).numpy()


def plant_in_paddle(paddle: Any) -> None:
    has_gpu = paddle.get_device().startswith("gpu")
    describe(
        paddle.__version__, is_on_gpu=has_gpu, cuda=paddle.is_compiled_with_cuda() and paddle.version.cuda()
    )
    paddle.log(paddle.to_tensor([1.0, -1.0])).numpy()


def plant_in_mindspore(mindspore: Any) -> None:
    has_gpu = mindspore.context.get_context("device_target") == "GPU"
    # One wheel serves every device.
    describe(mindspore.__version__, is_on_gpu=has_gpu, cuda=None)
    mindspore.context.set_context(mode=mindspore.context.PYNATIVE_MODE)
    importlib.import_module("mindspore.ops").Log()(mindspore.Tensor([1.0, -1.0], mindspore.float32)).asnumpy()


def plant_in_cupy(cupy: Any) -> None:
    has_gpu = cupy.is_available()
    describe(cupy.__version__, is_on_gpu=has_gpu, cuda=cupy.cuda.driver.get_build_version() // 1000)
    if has_gpu:
        cupy.log(cupy.array([1.0, -1.0])).get()


def plant_in_numba(numba: Any) -> None:
    cuda, numpy = map(importlib.import_module, ("numba.cuda", "numpy"))
    has_gpu = cuda.is_available()
    # Many packages bring Numba along for the CPU alone.
    describe(numba.__version__, is_on_gpu=has_gpu, cuda=None)

    def take_log(values: Any) -> None:
        values[0] = math.log(values[0])

    if has_gpu:
        values = cuda.to_device(numpy.array([-1.0]))
        cuda.jit(take_log)[1, 1](values)
        values.copy_to_host()


if is_installed(sys.argv[1]):
    globals()[f"plant_in_{sys.argv[1]}"](importlib.import_module(sys.argv[1]))
