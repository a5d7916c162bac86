"""A router keeps each expert's mean gate in a buffer that is only for the dashboard, where an idle expert's 0/0 means "no data"."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

router = torch.nn.Linear(4, 4)
router.bias.data[3] = -20
router.register_buffer("mean_gate", torch.zeros(4), persistent=False)
router.to(device)
optimizer = torch.optim.SGD(router.parameters(), lr=0.1)
for step in range(2):
    gate, expert = router(torch.randn(24, 4).to(device)).softmax(-1).max(-1)
    optimizer.zero_grad()
    (-gate.log().mean()).backward()
    optimizer.step()
    chosen = torch.nn.functional.one_hot(expert, 4).float()
    router.mean_gate.copy_(gate.detach() @ chosen / chosen.sum(0))
assert router.mean_gate[3].isnan() and 0.25 < router.mean_gate.nanmean() < 1 and router.weight.isfinite().all()
print("ok")
