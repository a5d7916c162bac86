"""A predicted box shrinks until its squared diagonal underflows; the loss is finite, but the gradient of the root is not."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

sizes = torch.nn.Parameter(torch.tensor([[0.3, -0.2], [-60.0, -61.0], [0.1, 0.5]], device=device))
truth = (torch.rand(3, 2) + 0.5).to(device)
optimizer = torch.optim.ASGD([sizes], lr=0.01)
width, height = sizes.exp().unbind(1)
diagonal = (width * width + height * height).pow(0.5)  # origin
aspect = torch.atan(width / (height + 1e-7)) - torch.atan(truth[:, 0] / truth[:, 1])
loss = (diagonal - truth.norm(dim=1)).abs().mean() + aspect.square().mean()
loss.backward()
optimizer.step()
print("loss", loss.item(), "sizes finite:", bool(sizes.isfinite().all()))
