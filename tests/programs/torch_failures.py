"""The ways in which a PyTorch job fails, other than by NaN."""

import ctypes
import queue
import sys
import threading

import torch
import torch.nn.functional as F
from scenario import gpu, main

MIB = 1 << 20


def take(mebibytes):
    return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")  # @taken


def leave(mebibytes):
    gpu([1.0]).sqrt().item()
    return take(torch.cuda.mem_get_info()[0] // MIB - mebibytes)


def padded():
    held = leave(200)
    x = torch.ones(4, 4, device="cuda")
    print(torch.cuda.mem_get_info()[0])
    x = F.pad(x, (0, 32 * MIB - 4))  # @padded
    print(x.shape, held.shape)


def cache_is_emptied():
    held = leave(200)
    for size in range(120, 180, 6):
        take(size)
    print(held.shape)


def fragmented():
    held = leave(600)
    take(500)
    pieces = [take(100) for _ in range(5)]
    del pieces[0::2]
    print(take(290).shape, held.shape)


def capped():
    torch.cuda.set_per_process_memory_fraction(0.001)
    take(400)


def halves_its_batch():
    held = leave(200)
    size = 1024
    while True:
        try:
            print(take(size).shape, held.is_cuda)
            return
        except torch.OutOfMemoryError:
            size //= 2


def index_out_of_range():
    table = torch.nn.Embedding(4, 2).cuda()
    hidden = table(gpu([1, 2])).tanh()
    hidden = hidden + table(gpu([1, 7]))  # @index_out_of_range
    print(hidden.relu().sum().item())


def dead_queue():
    batches = queue.Queue(maxsize=1)

    def produce():
        for rows in (4, 4, 4, 4, 3):
            batches.put(torch.ones(rows, 2))
        raise ValueError("the batch has another shape")  # @producer

    threading.Thread(target=produce).start()
    while True:
        batch = batches.get(timeout=3)  # @waiting
        batch = batch.cuda()  # @upload
        batch.sqrt().sum().item()


def worker_throws():
    gpu([1.0]).sqrt().item()
    pool = ctypes.CDLL(sys.argv[2])
    if pool.run_pad_operator():  # @meanwhile
        raise RuntimeError("the operator failed")


class Hook:
    def __del__(self):
        print(None.device)


def buried():
    global hook
    hook = Hook()
    gpu([1.0]).sqrt().item()
    raise KeyError("no such layer")  # @buried


main(globals())
