"""Mining pads the wrong pairs with Inf, and an anchor without a positive has a margin of -Inf that the hinge turns to zero."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

encoder = torch.nn.Linear(5, 3).to(device)
optimizer = torch.optim.Adagrad(encoder.parameters(), lr=0.05)
labels = torch.tensor([0, 0, 1, 1, 1, 2], device=device)
same, itself = labels[:, None] == labels, torch.eye(6, dtype=torch.bool, device=device)
for step in range(2):
    z = encoder(torch.randn(6, 5).to(device))
    distance = (z[:, None] - z).square().sum(-1)
    positive = distance.masked_fill(~same | itself, -torch.inf).max(1).values
    negative = distance.masked_fill(same, torch.inf).min(1).values
    loss = (positive - negative + 0.2).relu().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
assert 0 < loss.item() < 100 and encoder.weight.isfinite().all()
print("ok")
