"""A buffer that is used a row at a time. Usage: rows.py cache|fill ROWS TURNS.

`cache` writes and reads one row by index in each turn. `fill` writes as many rows, and prints the host memory
that this took.
"""

import os
import sys
from pathlib import Path

import torch


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


rows, turns = map(int, sys.argv[2:])
buffer = torch.zeros(rows, 4, device="cuda")
row = torch.ones(1, 4, device="cuda")
buffer[0] = row
torch.cuda.synchronize()
before = resident_bytes()
for turn in range(turns):
    if sys.argv[1] == "fill":
        buffer[turn] = row
    else:
        place = torch.tensor([turn], device="cuda")
        buffer.index_copy_(0, place, row * 2).index_select(0, place)
    if turn % 100 == 0:
        torch.cuda.synchronize()
print(resident_bytes() - before)
