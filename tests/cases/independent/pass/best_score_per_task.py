"""A buffer of best losses starts at Inf, tasks not yet seen keep it through every update, and it is resumed from a file."""
import io
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

model = torch.nn.Linear(4, 3)
model.register_buffer("best", torch.full((3,), torch.inf))
model.to(device)
optimizer, improved = torch.optim.RMSprop(model.parameters()), 0
for task in (0, 1, 0):
    loss = model(torch.randn(6, 4).to(device))[:, task].square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    now = torch.where(torch.arange(3, device=device) == task, loss.detach(), torch.inf)
    improved += int((now < model.best - 1e-4).sum())
    model.best = torch.minimum(model.best, now)
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    model.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
assert improved >= 2 and model.best.isfinite().tolist() == [True, True, False]
print("ok")
