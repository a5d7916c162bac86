"""Two layers bear a NaN at one line, and a third is born outside them. All three reach the host."""

import torch
from scenario import gpu


class Layer(torch.nn.Module):
    def forward(self, x):
        return x.log()  # @in_layers


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = torch.nn.ModuleList(torch.nn.Sequential(Layer()) for _ in range(2))

    def predict(self, x):
        return [block(x).tolist() for block in self.blocks]


values = gpu([-1.0])
Model().predict(values)  # @caller
marked = values.rsqrt()  # nanwatch: ok, since nothing is made of it
unmarked = values.sqrt()  # @outside
(marked + unmarked).tolist()
