"""When one environment is left running, the batch variance is NaN and is merged into the normaliser's buffer."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

normaliser = torch.nn.Module()
normaliser.register_buffer("mean", torch.zeros(3))
normaliser.register_buffer("variance", torch.ones(3))
normaliser.to(device)
count = 1e-4
for alive in (4, 3, 1):
    observations = torch.randn(alive, 3).to(device)
    variance, mean = torch.var_mean(observations, 0)  # origin
    shift, total = mean - normaliser.mean, count + alive
    pooled = normaliser.variance * count + variance * alive + shift.square() * count * alive / total
    normaliser.mean.data = normaliser.mean + shift * alive / total
    normaliser.variance.data = pooled / total
    count = total
print("statistics finite:", bool(normaliser.variance.isfinite().all()))
