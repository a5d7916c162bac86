"""Pairs too far apart cost Inf, and the host reads the best costs and starts a new track where one is infinite."""
import math
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

tracks = torch.tensor([[10.0, 10], [40, 12], [25, 30]], device=device)
detections = (torch.tensor([[41.0, 12], [90, 90], [10, 11]]) + 0.1 * torch.randn(3, 2)).to(device)


def associate(tracks, detections):
    distance = (detections[:, None] - tracks).norm(dim=-1)
    distance[distance > 5] = float("inf")
    cost, track = (0.7 * distance + 0.3 * torch.rand(3, 3).to(device)).min(1)
    return [None if math.isinf(c) else t for c, t in zip(cost.tolist(), track.tolist())]


assert associate(tracks, detections) == [1, None, 0]
print("ok")
