"""Spectral subtraction leaves negative power in one band, the frame's level is NaN, and loud speech is called silence."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

power = torch.rand(6, 8) + 20
power[2, 5] = power[4, 0] = 0.1
noise_floor = torch.full((8,), 0.5, device=device)
cleaned = power.to(device) - noise_floor
decibels = 10 * cleaned.log10()  # origin
speech = decibels.mean(1) > 3
print("frames of speech, of which there should be 6:", speech.sum().item())
