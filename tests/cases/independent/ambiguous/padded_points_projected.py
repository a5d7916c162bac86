"""Padding points project to 0/0 and are cast to pixel indices with the rest, but a mask drops them before any lookup."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

points = torch.cat([torch.rand(5, 3) + torch.tensor([0.0, 0.0, 1.0]), torch.zeros(3, 3)]).to(device)
image = torch.rand(8, 8).to(device)
pixels = (points[:, :2] / points[:, 2:] * 7).long()
column, row = pixels[points[:, 2] > 0].unbind(1)
colours = image[row, column].cpu()
assert len(colours) == 5 and colours.isfinite().all()
print("ok")
