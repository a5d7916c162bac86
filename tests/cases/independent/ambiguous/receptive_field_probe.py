"""A test plants a NaN in one frame and reads which outputs it reaches, to prove that a convolution stack is causal."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

layers = [torch.nn.Conv1d(1, 1, 2, dilation=d).to(device) for d in (1, 2)]
x = torch.randn(1, 1, 12).to(device)
x[..., 5] = float("nan")
with torch.no_grad():
    for layer in layers:
        x = layer(torch.nn.functional.pad(x, (layer.dilation[0], 0))).tanh()
output = x.flatten().tolist()
assert [t for t, value in enumerate(output) if value != value] == [5, 6, 7, 8]
print("ok")
