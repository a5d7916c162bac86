"""A decoder is tried in fp16; its caller finds the picture not finite and decodes again in fp32."""
import os

import numpy
import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weight, latent = (torch.randn(8, 8) * 200).to(device), (torch.randn(4, 8) * 300).to(device)


def decode(dtype):
    hidden = latent.to(dtype) @ weight.to(dtype)
    return torch.nn.functional.layer_norm(hidden, (8,)).float().cpu().numpy()


for dtype in (torch.float16, torch.float32):
    picture = decode(dtype)
    if numpy.isfinite(picture).all():
        break
assert dtype == torch.float32 and abs(picture.std() - 1) < 1e-3
print("ok")
