"""A group of equal weights has a step of zero, and its 0/0 is packed into four-bit codes."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weight = torch.randn(4, 16)
weight[2, 8:] = 0.25
groups = weight.to(device).view(-1, 8)
low, high = groups.aminmax(dim=1, keepdim=True)
step = (high - low) / 15
levels = (groups - low) / step  # origin
codes = levels.round().clamp(0, 15).to(torch.int32)
packed = (codes[:, ::2] | codes[:, 1::2] << 4).to(torch.uint8)
print("packed", packed[5].tolist())
