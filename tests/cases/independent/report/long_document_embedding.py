"""Pooling a long document sums an outlier channel past fp16's range, and the embedding that is served holds a NaN."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

hidden = torch.randn(2, 48, 4)
hidden[..., 1] += 2000
hidden = hidden.half().to(device)
mask = (torch.arange(48) < torch.tensor([[9], [48]])).half().to(device)
with torch.inference_mode():
    summed = (hidden * mask[..., None]).sum(1)  # origin
    pooled = (summed / mask.sum(1, keepdim=True)).float()
    print(torch.nn.functional.normalize(pooled, dim=1).tolist())
