"""Unnormalised normals give cosines above one, and bucketize files their NaN angles under the widest bin."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

normals = torch.nn.functional.normalize(torch.randn(12, 3), dim=1)
normals[:4] = torch.tensor([0.0, 0.0, 1.002])
up = torch.tensor([0.0, 0.0, 1.0], device=device)
angles = torch.rad2deg(torch.acos(normals.to(device) @ up))  # origin
bins = torch.bucketize(angles, torch.tensor([11.25, 22.5, 30.0, 90.0], device=device))
print("bins, of which the first four should be 0:", bins.tolist())
