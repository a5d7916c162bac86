"""Merging fine-tunes averages the changes that agree in sign; where none is left it is 0/0, and that is loaded as the weights."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

model = torch.nn.Linear(6, 4).to(device).requires_grad_(False)
merged = {}
for name, base in model.state_dict().items():
    changes = (0.1 * torch.randn(3, *base.shape)).to(device)
    changes *= changes.abs() > 0.1
    agrees = changes * changes.sum(0).sign() > 0
    merged[name] = base + (changes * agrees).sum(0) / agrees.sum(0)  # origin
model.load_state_dict(merged)
print("weights lost:", int(model.weight.isnan().sum()))
