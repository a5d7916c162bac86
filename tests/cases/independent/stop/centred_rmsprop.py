"""A steady gradient makes centred RMSprop's variance round below zero, and its root goes into the weights."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weight = torch.nn.Parameter(torch.zeros(64, device=device))
slope = (torch.rand(64) + 0.5).to(device)
optimizer = torch.optim.RMSprop([weight], lr=1e-6, alpha=0.3, centered=True)
for step in range(20):
    optimizer.zero_grad()
    (weight * slope).sum().backward()
    optimizer.step()  # origin
print("weights lost:", int(weight.isnan().sum()))
