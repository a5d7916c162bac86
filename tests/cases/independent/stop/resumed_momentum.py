"""The weights of a resumed run are sound, but its saved momentum holds a NaN."""
import io
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

earlier = torch.nn.Linear(4, 3)
before = torch.optim.SGD(earlier.parameters(), lr=0.1, momentum=0.9, nesterov=True)
earlier(torch.randn(5, 4)).square().mean().backward()
before.step()
before.state[earlier.weight]["momentum_buffer"][1, 2] = float("nan")
file = io.BytesIO()
torch.save({"model": earlier.state_dict(), "optimizer": before.state_dict()}, file)
file.seek(0)

saved = torch.load(file)
model = torch.nn.Linear(4, 3).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True)
model.load_state_dict(saved["model"])
optimizer.load_state_dict(saved["optimizer"])  # origin
model(torch.randn(5, 4).to(device)).square().mean().backward()
optimizer.step()
print("weights finite:", bool(model.weight.isfinite().all()))
