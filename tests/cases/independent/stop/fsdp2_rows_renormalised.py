"""After the step the sharded embedding is put back on the unit sphere, and its padding row is 0/0."""
import os

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
table = torch.nn.Embedding(6, 4, padding_idx=0).to(device)
fully_shard(table, mesh=init_device_mesh(device, (1,)))
optimizer = torch.optim.SGD(table.parameters(), lr=0.1)
for step in range(2):
    optimizer.zero_grad()
    (table(torch.randint(1, 6, (5,)).to(device)) - 1).square().mean().backward()
    optimizer.step()
    with torch.no_grad():
        table.weight.div_(table.weight.square().sum(1, keepdim=True).sqrt())  # origin
print("weights finite:", bool(table.weight.to_local().isfinite().all()))
dist.destroy_process_group()
