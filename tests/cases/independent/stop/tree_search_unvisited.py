"""An illegal move is never visited, so its mean value is 0/0, an additive mask does not remove it, and argmax plays it."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

visits = torch.tensor([5, 0, 9, 3], device=device)
total = torch.tensor([1.5, 0.0, 6.3, -0.4], device=device)
prior = torch.randn(4).to(device).softmax(0)
penalty = torch.tensor([0.0, -1e9, 0.0, 0.0], device=device)
value = total / visits  # origin
score = value + 1.25 * prior * visits.sum().sqrt() / (1 + visits) + penalty
print("move, which must not be 1:", score.argmax().item())
