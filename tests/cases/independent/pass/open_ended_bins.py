"""The outer edges of a value head's bins are infinite, and the Gaussian mass between edges is its soft target."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

critic = torch.nn.Linear(4, 6)
critic.register_buffer("edges", torch.tensor([-torch.inf, -2, -1, 0, 1, 2, torch.inf]))
critic.to(device)
optimizer = torch.optim.Adamax(critic.parameters(), lr=0.02)
for step in range(2):
    returns = (torch.randn(5, 1) * 3).to(device)
    target = torch.special.erf((critic.edges - returns) / 0.75).diff(dim=1) / 2
    loss = torch.nn.functional.cross_entropy(critic(torch.randn(5, 4).to(device)), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
hard = torch.bucketize(returns, critic.edges) - 1
assert abs(target.sum().item() - 5) < 1e-4 and 0 <= hard.min() and hard.max() < 6 and critic.weight.isfinite().all()
print("ok")
