"""Unmeasured assays are NaN labels: they are standardised along with the rest, then left out by y == y."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

labels = torch.randn(12, 3) * 4 + 7
labels[torch.rand(12, 3) < 0.3] = float("nan")
labels = labels.to(device)
centred = labels - labels.nanmean(0)
y = centred / centred.square().nanmean(0).sqrt()
model, x = torch.nn.Linear(5, 3).to(device), torch.randn(12, 5).to(device)
optimizer, losses = torch.optim.RAdam(model.parameters(), lr=0.05), []
for step in range(3):
    known = y == y
    loss = torch.nn.functional.huber_loss(model(x)[known], y[known])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    losses.append(loss.item())
assert losses[-1] < losses[0]
print("ok")
