"""Pulls points towards their goals. One is already there, and sqrt has an infinite slope at 0.

Nothing here knows about nanwatch:  nanwatch run python train.py
"""

import torch

torch.manual_seed(0)
start, goal = torch.randn(6, 3), torch.randn(6, 3)
goal[2] = start[2]
points, goal = torch.nn.Parameter(start.cuda()), goal.cuda()
optimizer = torch.optim.SGD([points], lr=0.1)

for step in range(3):
    optimizer.zero_grad()
    squared = (points - goal).pow(2).sum(dim=1)
    distance = squared.sqrt()
    loss = distance.mean()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss = {loss.item():.4f}")
