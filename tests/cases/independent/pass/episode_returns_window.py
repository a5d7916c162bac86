"""Slots of episodes that have not ended hold NaN, and the log takes nan-aware statistics from the first step on."""
import math
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

finished, running = torch.full((4,), torch.nan, device=device), torch.zeros(4, device=device)
lengths, log = torch.tensor([2, 3, 3, 9], device=device), []
for step in range(1, 5):
    running += torch.rand(4).to(device)
    done = step % lengths == 0
    finished = torch.where(done, running, finished)
    running *= ~done
    log.append(torch.stack([finished.nanmean(), finished.nanmedian(), finished.nanquantile(0.9)]).tolist())
assert all(map(math.isnan, log[0])) and all(0 < value < 3 for row in log[1:] for value in row)
print("ok")
