"""A sampler's last sigma is zero, so its log-SNR step is infinite, and expm1 turns that into exactly the denoised picture."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

scheduler = torch.nn.Module()
scheduler.register_buffer("sigmas", torch.tensor([8.0, 3.0, 1.0, 0.2, 0.0]))
scheduler.to(device)
x = (torch.randn(1, 3, 4, 4) * 8).to(device)
for sigma, following in zip(scheduler.sigmas[:-1], scheduler.sigmas[1:]):
    denoised = x / (1 + sigma.square())
    h = sigma.log() - following.log()
    x = following / sigma * x - (-h).expm1() * denoised
picture = ((x.clamp(-1, 1) + 1) * 127.5).to(torch.uint8).cpu()
assert torch.allclose(x, denoised) and picture.max() > picture.min()
print("ok")
