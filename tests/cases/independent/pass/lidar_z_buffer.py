"""A depth buffer starts at Inf and takes the nearest point of each pixel; empty pixels become zero before the cast."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

pixel, distance = torch.randint(16, (12,)).to(device), (torch.rand(12) * 30 + 1).to(device)
nearest = torch.full((16,), torch.inf, device=device).scatter_reduce(0, pixel, distance, "amin")
visible = distance <= nearest[pixel] * 1.0001
disparity = 1 / nearest
millimetres = nearest * 1000
stored = millimetres.masked_fill(millimetres == torch.inf, 0).to(torch.int32).cpu()
assert (stored > 0).sum() == len(pixel.cpu().unique()) == visible.sum().item()
assert torch.equal(disparity.cpu() == 0, stored == 0)
print("ok")
