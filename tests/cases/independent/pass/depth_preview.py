"""A depth camera marks holes with NaN and far points with Inf, and both are replaced before the cast to bytes."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

frame = torch.rand(6, 6) * 4 + 0.5
frame[1, 2:5], frame[5, :2] = float("nan"), float("inf")
depth = frame.to(device)
seen = depth[depth.isfinite()]
scaled = (depth - seen.min()) / (seen.max() - seen.min())
preview = (scaled.nan_to_num(nan=0.0, posinf=1.0) * 255).round().byte().cpu()
assert preview[1, 3] == 0 and preview[5, 0] == 255 and len(preview.unique()) > 10
print("ok")
