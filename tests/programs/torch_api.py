"""nanwatch called from Python, and the options that are meant for notebooks and debuggers."""

import sys
from pathlib import Path

import nanwatch
import numpy
import torch
from scenario import gpu, main


def paused():
    with nanwatch.paused():
        harmless = gpu([-1.0]).sqrt()
    print((harmless + 1).item(), nanwatch.active())


def stepped():
    for value in (-1.0, 1.0, -1.0):
        gpu([value]).sqrt().item()
        nanwatch.step()


def checked():
    roots = gpu([[1.0, -1.0], [4.0, -4.0]]).sqrt()  # @checked
    print(nanwatch.check(roots[:, 0], "first"), nanwatch.check(roots[:, 1], "second"))


def raises():
    for _ in range(2):
        try:
            gpu([-1.0]).sqrt().item()  # @raises
            print("not raised")
        except FloatingPointError as error:
            print(error)
    print(gpu([4.0]).sqrt().item())


def saves():
    gpu([0.0]).log().clamp(min=-9).item()
    numerators = gpu([[1.0, 0.0], [3.0, 4.0], [5.0, 6.0]]).t()
    numerators /= gpu([[2.0], [0.0]], dtype=torch.bfloat16)
    print((numerators + 1).tolist())


def loads():
    for file in sorted(Path(sys.argv[2]).glob("*/*.npy")):
        print(file.name, numpy.load(file).tolist())


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def makes_masks():
    """Runs as many operators as the second argument says, and prints the growth after the first tenth."""
    scores, hidden = torch.randn(4, 4).cuda(), torch.eye(4, dtype=torch.bool).cuda()
    rounds = int(sys.argv[2]) // 4
    for number in range(rounds):
        if number == rounds // 10:
            before = resident_bytes()
        mask = torch.zeros(4, 4, device="cuda").masked_fill_(hidden, float("-inf"))
        scores = (scores + mask).softmax(-1)
    torch.cuda.synchronize()
    print(resident_bytes() - before)


main(globals())
