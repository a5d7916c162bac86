"""The last step spoils rank 1's shard of a tensor-parallel weight. Start it with torch.distributed.run."""

import torch
import torch.distributed as distributed
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor.parallel import ColwiseParallel, parallelize_module

distributed.init_process_group("gloo")
torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(2, 4)).cuda()
mesh = DeviceMesh.from_group(distributed.group.WORLD, "cuda")
parallelize_module(model, mesh, {"0": ColwiseParallel()}, src_data_rank=None)
optimizer = torch.optim.AdamW(model.parameters())
for step in range(2):
    optimizer.zero_grad()
    keep = (distributed.get_rank(), step) != (1, 1)
    squared = model(torch.randn(3, 2).cuda()).square().sum(1) * keep
    squared.sqrt().mean().backward()  # @root
    optimizer.step()
torch.cuda.synchronize()
