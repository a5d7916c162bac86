"""Usage: toy_training.py SCENARIO LIBRARY. Trains with the made-up framework of tests/toy_adapter."""

import ctypes
import sys

toy = ctypes.CDLL(sys.argv[2])
toy.toy_api_upload.restype = ctypes.c_void_p


class Tensor(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("count", ctypes.c_int64), ("is_on_gpu", ctypes.c_int)]


def tensor(value, on_gpu):
    values = (ctypes.c_float * 4)(*[value] * 4)
    made = Tensor(toy.toy_api_upload(values, 4) if on_gpu else ctypes.addressof(values), 4, on_gpu)
    made.values = values
    return made


def train(start, on_gpu):
    """The value falls by 1 in each of five steps, and the loss is its logarithm."""
    x, y, loss = (tensor(start, on_gpu) for _ in range(3))
    for _ in range(5):
        toy.toy_api_run(b"toy::decrement", ctypes.byref(x), ctypes.byref(y))
        toy.toy_api_run(b"toy::log", ctypes.byref(y), ctypes.byref(loss))  # @log
        toy.toy_api_learn_from(ctypes.byref(loss))  # @backward
        x, y = y, x


def with_pytorch(guilty):
    """PyTorch makes the toy's input, and takes its loss from the toy's output."""
    import torch

    weight = torch.ones(4, device="cuda", requires_grad=True)
    x = torch.full((4,), -1.0, device="cuda")
    if guilty == "pytorch":
        x = x.sqrt()  # @sqrt
    y = torch.empty_like(x)
    views = [ctypes.byref(Tensor(each.data_ptr(), 4, True)) for each in (x, y)]
    toy.toy_api_run(b"toy::log", *views)  # @shared_log
    (weight * y).sum().backward()
    torch.cuda.synchronize()


{
    "healthy": lambda: train(9.5, on_gpu=True),
    "gpu": lambda: train(2.5, on_gpu=True),
    "cpu": lambda: train(2.5, on_gpu=False),
    "toy_beside_pytorch": lambda: with_pytorch("toy"),
    "pytorch_beside_toy": lambda: with_pytorch("pytorch"),
}[sys.argv[1]]()
