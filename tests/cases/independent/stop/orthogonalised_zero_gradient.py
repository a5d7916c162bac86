"""An adapter's first factor has no gradient at first, and a hand-written orthogonalising optimizer divides by its norm."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)


class Orthogonal(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            x = p.grad.bfloat16()
            x = x / x.norm()  # origin
            for _ in range(3):
                x = 1.5 * x - 0.5 * x @ x.T @ x
            p.add_(x, alpha=-self.defaults["lr"])


down = torch.randn(2, 8).to(device).requires_grad_()
up = torch.zeros(8, 2, device=device, requires_grad=True)
x = torch.randn(4, 8).to(device)
(x @ down.T @ up.T - x).square().mean().backward()
Orthogonal([down, up], {"lr": 0.02}).step()
print("weights finite:", bool(down.isfinite().all()))
