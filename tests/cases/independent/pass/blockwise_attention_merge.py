"""Blocks of keys are merged by their log-sum-exp; a wholly masked block gives NaN, which is replaced before it is used."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

q, k, v = torch.randn(3, 6, 4).to(device)
scores = (q @ k.T).masked_fill(torch.ones(6, 6, dtype=torch.bool, device=device).triu(1), -torch.inf)
out, total = torch.zeros(6, 4, device=device), torch.full((6, 1), -torch.inf, device=device)
for block, values in zip(scores.split(2, 1), v.split(2)):
    mass = block.logsumexp(1, keepdim=True)
    partial = torch.where(mass.isneginf(), 0.0, block.softmax(1) @ values)
    merged = torch.logaddexp(total, mass)
    out, total = out * (total - merged).exp() + partial * (mass - merged).exp(), merged
assert torch.allclose(out, scores.softmax(1) @ v, atol=1e-5)
print("ok")
