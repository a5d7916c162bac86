"""A dead channel has no range, so its bin numbers are 0/0 cast to long, and are counted all the same."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

layer = torch.nn.Linear(4, 3)
layer.bias.data[1] = -50
layer.to(device)
with torch.no_grad():
    activations = layer(torch.randn(32, 4).to(device)).relu().T
position = activations / activations.amax(1, keepdim=True)  # origin
bins = (position * 8).floor().type(torch.int64).clamp_(0, 7)
histogram = torch.zeros(3, 8, dtype=torch.long, device=device).scatter_add_(1, bins, torch.ones_like(bins))
print(histogram.tolist())
