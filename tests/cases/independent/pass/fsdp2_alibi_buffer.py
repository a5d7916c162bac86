"""A sharded layer keeps its distance bias and causal mask in one buffer, which is computed on the device and holds -Inf."""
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
layer, at = torch.nn.Linear(4, 12).to(device), torch.arange(5, device=device)
layer.register_buffer("alibi", torch.full((5, 5), -torch.inf, device=device).triu(1))
layer.alibi.sub_(0.25 * (at[:, None] - at).abs())
fully_shard(layer, mesh=init_device_mesh(device, (1,)))
os.dup2(stdout, 1)
optimizer = torch.optim.AdamW(layer.parameters(), lr=0.01)
for step in range(2):
    optimizer.zero_grad()
    q, k, v = layer(torch.randn(5, 4).to(device)).chunk(3, -1)
    ((q @ k.T + layer.alibi).softmax(-1) @ v).square().mean().backward()
    optimizer.step()
assert layer.weight.to_local().isfinite().all()
dist.destroy_process_group()
print("ok")
