"""The sanity check of an untrained model logs a perplexity that overflows to Inf, and training then brings it down."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

model = torch.nn.Linear(4, 5, bias=False).to(device)
model.weight.data *= 500
x, y = torch.randn(16, 4).to(device), torch.randint(5, (16,)).to(device)
optimizer, log = torch.optim.SGD(model.parameters(), lr=0.1, weight_decay=9), []
for epoch in range(4):
    with torch.no_grad():
        log.append(torch.nn.functional.cross_entropy(model(x), y).exp().item())
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(x), y).backward()
    optimizer.step()
assert log[0] > 1e38 and log[-1] < 1e3
print("ok")
