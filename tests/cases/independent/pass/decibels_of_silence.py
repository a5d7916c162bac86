"""Digital silence is -Inf decibels: it falls below the gate, and is floored before the spectrogram is cast to bytes."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

power = torch.rand(8, 6) + 0.01
power[5:] = 0
decibels = 10 * power.to(device).log10()
voiced = decibels.amax(1) > -60
floored = torch.maximum(decibels, decibels.max() - 80)
picture = ((floored - floored.min()) * (255 / 80)).round().to(torch.uint8).cpu()
assert voiced.tolist() == [True] * 5 + [False] * 3 and picture[5:].max() == 0 and picture.max() == 255
print("ok")
