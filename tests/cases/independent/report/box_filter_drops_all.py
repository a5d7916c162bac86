"""Undoing a letterbox with a scale that integer division made zero gives NaN widths, and the size filter drops every box."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

corners = torch.rand(5, 2) * 100 + 20
boxes = torch.cat([corners, corners + 40], 1).to(device)
scale = torch.tensor(640, device=device) // torch.tensor(1280, device=device)
original = boxes / scale  # origin
sides = original[:, 2:] - original[:, :2]
keep = (sides >= 2).all(1)
print("boxes kept, of 5:", len(boxes[keep]))
