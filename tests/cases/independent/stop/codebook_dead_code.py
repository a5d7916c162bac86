"""A code that nothing was assigned to has a moving count of zero, and the codebook buffer is rebound to 0/0."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)


class Quantiser(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("codes", torch.randn(8, 3))
        self.register_buffer("sums", torch.zeros(8, 3))
        self.register_buffer("counts", torch.zeros(8))

    def forward(self, z):
        nearest = (z[:, None] - self.codes).square().sum(-1).argmin(1)
        chosen, hot = self.codes[nearest], torch.nn.functional.one_hot(nearest, 8).float()
        self.counts.lerp_(hot.sum(0), 0.1)
        self.sums.lerp_(hot.T @ z, 0.1)
        self.codes = self.sums / self.counts[:, None]  # origin
        return (z - chosen).square().mean()


quantiser = Quantiser().to(device)
print("commitment", quantiser(torch.randn(5, 3).to(device)).item())
print("codebook finite:", bool(quantiser.codes.isfinite().all()))
