"""A process with PyTorch that starts others with PyTorch, and itself does nothing on the GPU."""

import multiprocessing
import os
import subprocess
import sys

import torch
from scenario import main


def add_up(device):
    print(torch.ones(4, device=device).sum().item(), flush=True)


def start(method, device):
    child = multiprocessing.get_context(method).Process(target=add_up, args=(device,))
    child.start()
    child.join()
    assert child.exitcode == 0


def with_helpers():
    start("spawn", "cpu")
    # As Inductor starts its compile workers, through a shell for good measure.
    subprocess.run(
        ["sh", "-c", '"$0" -c "import torch"; true', sys.executable], env=dict(os.environ), check=True
    )
    if os.fork() == 0:
        sys.exit()
    os.wait()


def as_a_launcher():
    start("fork", "cuda")


if __name__ == "__main__":
    main(globals())
