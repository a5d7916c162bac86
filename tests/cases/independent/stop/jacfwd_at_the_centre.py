"""A collocation point lies at the centre, where the forward derivative of the radius is 0/0, and the residual is the loss."""
import os

import torch
from torch.func import jacfwd, vmap

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

inner, outer = (torch.randn(6).to(device).requires_grad_() for _ in range(2))
axis = torch.tensor([-1.0, 0.0, 1.0])
points = torch.cartesian_prod(axis, axis).to(device)


def field(point):
    radius = point.square().sum().sqrt()  # origin
    return ((radius * inner).tanh() * outer).sum()


slopes = vmap(jacfwd(field))(points)
loss = (slopes.square().sum(1) - 1).square().mean()
loss.backward()
torch.optim.Rprop([inner, outer]).step()
print("residual", loss.item())
