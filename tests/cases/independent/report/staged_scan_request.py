"""A scan with a NaN voxel is staged into a reused device buffer, and the segmenter's probabilities go back with a hole."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

segmenter = torch.nn.Sequential(torch.nn.Conv2d(1, 2, 3, padding=1), torch.nn.GELU(), torch.nn.Conv2d(2, 1, 1)).to(device).eval()
slot, reply = torch.zeros(1, 1, 6, 6, device=device), torch.zeros(1, 1, 6, 6)
requests = torch.rand(3, 1, 1, 6, 6)
requests[1, 0, 0, 2, 3] = float("nan")
for request in requests:
    with torch.no_grad():
        slot.copy_(request, non_blocking=True)  # origin
        reply.copy_(segmenter((slot - 0.5) / 0.25).sigmoid())
    print("mean probability", reply.mean().item())
