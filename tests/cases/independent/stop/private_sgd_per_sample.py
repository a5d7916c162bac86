"""Under vmap(grad), an all-zero sample has a NaN gradient, which survives clipping and noise and is applied by hand."""
import os

import torch
from torch.func import functional_call, grad, vmap

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

model = torch.nn.Linear(4, 4, bias=False).to(device)
batch = torch.randn(5, 4)
batch[3] = 0


def error(weight, x):
    squared = (functional_call(model, {"weight": weight}, (x,)) - x).square().mean()
    return squared.sqrt()  # origin


each = vmap(grad(error), in_dims=(None, 0))(model.weight.detach(), batch.to(device))
factor = (1 / (each.flatten(1).norm(dim=1) + 1e-6)).clamp(max=1)
private = torch.einsum("b,bij->ij", factor, each) + (0.1 * torch.randn(4, 4)).to(device)
model.weight.data.sub_(private, alpha=0.02)
print("weights finite:", bool(model.weight.isfinite().all()))
