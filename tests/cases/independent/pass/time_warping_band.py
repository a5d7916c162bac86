"""Dynamic time warping starts from a table of Inf, and cells outside its band keep it through sums and comparisons."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

a, b = torch.randn(2, 5).to(device)
cost = (a[:, None] - b).abs()
table = torch.full((6, 6), torch.inf, device=device)
table[0, 0] = 0
at = torch.arange(5, device=device)
banded = cost + torch.where((at[:, None] - at).abs() <= 1, 0.0, torch.inf)
for i in range(5):
    for j in range(5):
        table[i + 1, j + 1] = banded[i, j] + torch.stack([table[i, j], table[i, j + 1], table[i + 1, j]]).min()
path = table[1:, 1:].argmin(1).tolist()
assert all(abs(i - j) <= 1 for i, j in enumerate(path)) and table.cpu()[5, 5] <= cost.trace().item() + 1e-5
print("ok")
