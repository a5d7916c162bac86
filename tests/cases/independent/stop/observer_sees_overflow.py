"""One calibration batch overflows fp16, and the observer's upper bound goes from a real number to Inf for good."""
import os

import torch
from torch.ao.quantization.observer import MinMaxObserver

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

gate, up = (torch.nn.Linear(6, 8).to(device).half() for _ in range(2))
observer = MinMaxObserver().to(device)
with torch.no_grad():
    for loudness in (1, 900, 1):
        x = (torch.randn(8, 6) * loudness).half().to(device)
        a, b = torch.nn.functional.silu(gate(x)), up(x).abs()
        observer(a * b)  # origin
print("range finite:", bool(observer.max_val.isfinite()))
