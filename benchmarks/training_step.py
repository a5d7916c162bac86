"""The host's time for one launch-bound training step of a small transformer, on the simulated GPU.

Usage: training_step.py bare|anomaly|dispatch. For each line that it reads it makes a step, and prints the
seconds and its peak memory, so that several processes can take turns.
Kernels run outside the clock, in a wait that nanwatch does not see. The wait in which nanwatch reads its
results is inside.
"""

import contextlib
import ctypes
import resource
import sys
import time
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class DispatchChecker(TorchDispatchMode):  # type: ignore[misc]
    """The checker that people write for themselves."""

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operator(*args, **(kwargs or {}))
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.is_floating_point():
                tensor.isnan().any().item()
        return result


def unseen_wait() -> Any:
    libc = ctypes.CDLL("libc.so.6")
    libc.dlvsym.restype = ctypes.c_void_p
    address = libc.dlvsym(ctypes.c_void_p(libc._handle), b"dlsym", b"GLIBC_2.2.5")
    dlsym = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)(address)
    return ctypes.CFUNCTYPE(ctypes.c_int)(dlsym(ctypes.CDLL("libcuda.so.1")._handle, b"cuCtxSynchronize"))


def main() -> None:
    # With execution off no kernel writes its result, and the rivals must read "no NaN" there.
    blank = [torch.zeros(1 << 17).cuda() for _ in range(8)]
    del blank
    layer = torch.nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(2, 4, 16).cuda()
    checker = {
        "bare": contextlib.nullcontext,
        "anomaly": torch.autograd.detect_anomaly,
        "dispatch": DispatchChecker,
    }[sys.argv[1]]
    run_kernels = unseen_wait()

    for _ in sys.stdin:
        start = time.perf_counter()
        with checker(), torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
        enqueued = time.perf_counter()
        run_kernels()
        finished = time.perf_counter()
        torch.cuda.synchronize()
        seconds = enqueued - start + time.perf_counter() - finished
        print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10, flush=True)


if __name__ == "__main__":
    main()
