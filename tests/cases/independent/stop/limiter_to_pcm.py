"""A compressor raises signed samples to a fractional power, and half of the wave is lost in 16-bit PCM."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

time = torch.arange(64, device=device) / 64
wave = 0.8 * torch.sin(time * 25) + (0.01 * torch.randn(64)).to(device)
loud = wave.abs() > 0.3
squeezed = (wave / 0.3).pow(0.25) * 0.3  # origin
mixed = torch.where(loud, squeezed, wave)
pcm = torch.empty(64, dtype=torch.int16, device=device)
pcm.copy_(mixed.clamp(-1, 1) * 32767)
samples = pcm.cpu().numpy()
print("lowest", samples.min(), "highest", samples.max())
