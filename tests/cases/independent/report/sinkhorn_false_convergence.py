"""A row of the transport kernel underflows, the error turns NaN, and the loop takes "not above tolerance" for convergence."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

cost = torch.rand(4, 4) * 0.05
cost[2] += 3
kernel = (-cost.to(device) / 0.01).exp()
v, rounds = torch.ones(4, device=device), 0
while rounds < 50:
    u = 0.25 / (kernel @ v)  # origin
    v = 0.25 / (kernel.T @ u)
    rounds += 1
    if not (u * (kernel @ v) - 0.25).abs().sum() > 1e-4:
        break
print("converged after rounds:", rounds)
