"""Arguments of every program here: GPU | CPU, then eager | graph. They run on 1.7 and on 2.10."""

import sys

import mindspore
import numpy as np

DEVICE, MODE, *WORDS = sys.argv[1:]
mindspore.set_context(
    device_target=DEVICE, mode=mindspore.GRAPH_MODE if MODE == "graph" else mindspore.PYNATIVE_MODE
)
mindspore.set_seed(0)
np.random.seed(0)


def tensor(values, dtype=mindspore.float32):
    return mindspore.Tensor(np.array(values), dtype)


def weight(values, name):
    return mindspore.Parameter(tensor(values), name=name)
