"""Data-parallel training in which one rank alone bears a NaN. Usage: torch_ranks.py BACKEND GUILTY_RANK"""

import datetime
import os
import sys

import torch
import torch.distributed as distributed

backend, guilty_rank = sys.argv[1], int(sys.argv[2])
rank = int(os.environ["RANK"])
torch.cuda.set_device(rank % torch.cuda.device_count())
distributed.init_process_group(backend, timeout=datetime.timedelta(seconds=120))

torch.manual_seed(0)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 2, bias=False).cuda())
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

for step in range(3):
    batch = torch.rand(3, 4)
    if (rank, step) == (guilty_rank, 1):
        batch[1] = 0  # the loss stays finite, and the slope of sqrt does not
    optimizer.zero_grad()
    squared = model(batch.cuda()).pow(2).sum(dim=1)
    loss = squared.sqrt().mean()  # @root
    loss.backward()
    optimizer.step()
torch.cuda.synchronize()
distributed.destroy_process_group()
