"""A full state dict with one NaN is distributed and assigned to a sharded model that was built on the meta device."""
import os

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Shard, distribute_tensor

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
mesh = init_device_mesh(device, (1,))
full = torch.nn.Linear(4, 6).state_dict()
full["weight"][4, 1] = float("nan")
model = fully_shard(torch.nn.Linear(4, 6, device="meta"), mesh=mesh)
shards = {}
for name, tensor in full.items():
    shards[name] = distribute_tensor(tensor, mesh, [Shard(0)], src_data_rank=None)  # origin
model.load_state_dict(shards, assign=True)
with torch.no_grad():
    print("outputs that are finite, of 12:", int(model(torch.randn(2, 4).to(device)).isfinite().sum()))
dist.destroy_process_group()
