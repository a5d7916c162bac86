"""Stretching a one-step flow schedule to its terminal value is 0/0, and the NaN becomes an integer timestep."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

time_embedding = torch.randn(1000, 4).to(device)
for steps in (4, 1):
    sigmas = torch.linspace(1, 1 / steps, steps, device=device)
    remaining = 1 - 3 * sigmas / (1 + 2 * sigmas)
    stretched = 1 - remaining / (remaining[-1] / 0.9)  # origin
    timesteps = (stretched * 999).int().clamp(0, 999)
    latent = torch.randn(4).to(device)
    for t in timesteps:
        latent = latent - (latent * time_embedding[t]).tanh() / steps
    print("timesteps, which should start at 999:", timesteps.tolist())
