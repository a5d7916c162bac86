"""Trains a small network. Usage: torch_smoke.py eager|compiled|graphed healthy|faulty

In the faulty run, the batch of step 2 holds a negative variance.
"""

import os
import sys

import torch
from scenario import main
from torch import nn

DEVICE = os.environ.get("CASE_DEVICE", "cuda")
FAULTY_STEP = 2 if sys.argv[2] == "faulty" else None


class Regression(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, batch, variances):
        deviations = variances.sqrt()  # @deviations
        return (self.layers(batch) / deviations).square().mean()


class Training:
    def __init__(self, wrap=lambda model: model):
        self.model = wrap(Regression().to(DEVICE))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.05)
        self.batch, self.variances = torch.randn(4, 8).to(DEVICE), torch.ones(4, 1).to(DEVICE)

    def step(self):
        self.optimizer.zero_grad()
        loss = self.model(self.batch, self.variances)
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    def run(self, step):
        losses = []
        for number in range(4):
            self.variances.copy_(
                torch.tensor([[1.0], [2.0], [-1.0 if number == FAULTY_STEP else 1.0], [4.0]])
            )
            losses.append(step().item())
            print("step", number)
        assert losses[-1] < losses[0]


def eager():
    training = Training()
    training.run(training.step)


def compiled():
    training = Training(lambda model: torch.compile(model, fullgraph=True))
    training.run(training.step)


def graphed():
    training = Training()
    # cuBLAS cannot start inside a capture, and PyTorch asks for such a warm-up to be on a side stream.
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        training.step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = training.step()

    def replay():
        graph.replay()
        return loss

    training.run(replay)


main(globals())
