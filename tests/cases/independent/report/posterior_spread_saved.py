"""The spread of averaged weights is the root of a difference that rounds below zero, and it goes into a checkpoint."""
import io
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weight = (torch.randn(64) + 30).to(device)
mean, mean_square = torch.zeros_like(weight), torch.zeros_like(weight)
for n in range(1, 6):
    weight = weight + (1e-4 * torch.randn(64)).to(device)
    mean += (weight - mean) / n
    mean_square += (weight.square() - mean_square) / n
spread = (mean_square - mean.square()).sqrt()  # origin
file = io.BytesIO()
torch.save({"posterior": {"mean": mean, "spread": spread}, "snapshots": 5}, file)
print("saved", file.tell(), "bytes")
