"""Trains a small model from one seed. Usage: torch_small_model.py DEVICE [half]"""

import sys

import torch
from torch import nn

device, is_half = sys.argv[1], sys.argv[2:] == ["half"]
torch.manual_seed(0)
features = [nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten()]
model = nn.Sequential(*features, nn.Linear(64, 8), nn.LayerNorm(8), nn.Linear(8, 3)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for _ in range(3):
    images, labels = torch.randn(5, 2, 6, 6).to(device), torch.randint(3, (5,)).to(device)
    optimizer.zero_grad()
    with torch.autocast(device, torch.float16, enabled=is_half):
        loss = nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
print(loss.item())
