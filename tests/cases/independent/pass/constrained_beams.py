"""A grammar allows fewer continuations than there are beams, so dead beams come back with a score of -Inf."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

table = torch.randn(5, 5).to(device)
allowed = torch.eye(5, dtype=torch.bool).roll(1, 1)
allowed[0, 3] = True
allowed = allowed.to(device)
scores = torch.tensor([0.0, -torch.inf, -torch.inf, -torch.inf], device=device)
last = torch.zeros(4, dtype=torch.long, device=device)
for length in range(1, 3):
    following = table[last].masked_fill(~allowed[last], -torch.inf).log_softmax(-1)
    scores, flat = (scores[:, None] + following).flatten().topk(4)
    last = flat % 5
ranked = (scores / length**0.6).tolist()
assert sum(score > -1e9 for score in ranked) == 2
print("ok")
