"""One scaler serves two optimizers; its first steps overflow, are clipped to NaN, and are skipped."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

body, head = torch.nn.Linear(4, 8).to(device), torch.nn.Linear(8, 2).to(device)
optimizers = [torch.optim.NAdam(body.parameters()), torch.optim.Adadelta(head.parameters())]
scaler, start = torch.amp.GradScaler(device, init_scale=2.0**22, backoff_factor=0.125), head.weight.detach().clone()
for step in range(5):
    with torch.autocast(device, torch.float16):
        loss = (head(body(torch.randn(6, 4).to(device)).tanh()).float() - 1).square().mean()
    scaler.scale(loss).backward()
    for part, optimizer in zip((body, head), optimizers):
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(part.parameters(), 1.0)
        scaler.step(optimizer)
        optimizer.zero_grad()
    scaler.update()
assert scaler.get_scale() < 2**22 and not torch.equal(start, head.weight)
assert body.weight.isfinite().all() and head.weight.isfinite().all()
print("ok")
