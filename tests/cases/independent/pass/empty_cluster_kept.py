"""An empty cluster's mean is 0/0, and where keeps its old centre before the buffer is written and distances are ranked."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

index = torch.nn.Module()
index.register_buffer("centres", torch.tensor([[-1.0, 0], [1, 0], [50, 50]]))
index.to(device)
points = torch.randn(20, 2).to(device)
for sweep in range(3):
    nearest = (points[:, None] - index.centres).square().sum(-1).argmin(1)
    counts = torch.bincount(nearest, minlength=3)[:, None]
    means = torch.zeros(3, 2, device=device).index_add_(0, nearest, points) / counts
    index.centres.copy_(torch.where(counts > 0, means, index.centres))
assert index.centres[2].tolist() == [50, 50] and index.centres[:2].abs().max() < 3
print("ok")
