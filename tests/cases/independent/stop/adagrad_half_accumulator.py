"""Adagrad's fp16 sum of squares creeps past 65504, and from then on the weights stand still while the loss stays finite."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

weight = torch.nn.Parameter(torch.zeros(4, dtype=torch.float16, device=device))
optimizer = torch.optim.Adagrad([weight], lr=0.01, eps=1e-4)
for step in range(8):
    counts = (torch.rand(4) * 20 + 110).half().to(device)
    loss = (weight * counts - 50).abs().sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()  # origin
    print(step, loss.item(), round(weight[0].item(), 4))
