"""An ensemble of policies is trained by vmap(grad) with illegal actions at -Inf, which where keeps out of the entropy."""
import os

import torch
from torch.func import grad_and_value, vmap

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weights, states = torch.randn(3, 4, 5).to(device), torch.randn(6, 4).to(device)
legal = torch.rand(6, 5) > 0.4
legal[:, 0] = True
legal = legal.to(device)


def objective(weight):
    logp = torch.where(legal, states @ weight, -torch.inf).log_softmax(-1)
    entropy = -(logp.exp() * torch.where(legal, logp, 0.0)).sum(-1)
    return -(logp[:, 0] + 0.01 * entropy).mean()


history = []
for step in range(3):
    gradients, losses = vmap(grad_and_value(objective))(weights)
    weights -= 0.1 * gradients
    history.append(losses.sum().item())
assert history[-1] < history[0] and weights.isfinite().all()
print("ok")
