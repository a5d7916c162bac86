"""One request of a batch asks for temperature 0, its probabilities are NaN, and the exponential race picks its token."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

logits = torch.randn(3, 10).to(device)
temperatures = torch.tensor([0.8, 0.0, 1.0], device=device)
greedy = logits.argmax(-1)
with torch.inference_mode():
    scaled = logits / temperatures[:, None]  # origin
    probabilities = scaled.softmax(-1)
    tokens = probabilities.div_(torch.empty(3, 10).exponential_().to(device)).argmax(-1)
print("token", tokens[1].item(), "should be", greedy[1].item())
