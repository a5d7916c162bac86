"""Two finfo.min masks add up to -Inf in a sharded model's attention, and gradients are clipped by their infinity norm."""
import os

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
stdout = os.dup(1)
os.dup2(2, 1)  # gloo greets on stdout
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
layer = fully_shard(torch.nn.Linear(4, 8).to(device), mesh=init_device_mesh(device, (1,)))
os.dup2(stdout, 1)
optimizer, lowest = torch.optim.Adam(layer.parameters()), torch.finfo(torch.float32).min
causal = torch.full((5, 5), lowest, device=device).triu(1)
padding = (1 - torch.tensor([1.0, 1, 1, 0, 0], device=device)) * lowest
for step in range(2):
    optimizer.zero_grad()
    q, k = layer(torch.randn(5, 4).to(device)).chunk(2, -1)
    ((q @ k.T + (causal + padding)).softmax(-1) @ k).square().mean().backward()
    torch.nn.utils.clip_grad_norm_(layer.parameters(), 0.1, norm_type=float("inf"))
    optimizer.step()
assert layer.weight.to_local().isfinite().all()
dist.destroy_process_group()
print("ok")
