"""With zero terminal SNR the Min-SNR weight of the last timestep is 0/0, in the second of three accumulated batches."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

root = (1 - torch.linspace(0.01, 0.3, 10)).cumprod(0).sqrt()
signal = ((root - root[-1]) * root[0] / (root[0] - root[-1])).square().to(device)
denoiser = torch.nn.Linear(4, 4).to(device)
optimizer = torch.optim.AdamW(denoiser.parameters())
for steps in ([0, 4, 7], [2, 9, 5], [1, 3, 8]):
    a = signal[torch.tensor(steps, device=device)][:, None]
    clean, noise = torch.randn(2, 3, 4).to(device)
    error = (denoiser(a.sqrt() * clean + (1 - a).sqrt() * noise) - noise).square()
    snr = a / (1 - a)
    weight = snr.clamp(max=5) / snr  # origin
    ((weight * error).mean() / 3).backward()
optimizer.step()
print("weights finite:", bool(denoiser.weight.isfinite().all()))
