"""Sends findings and warnings to TensorBoard, while a loop skips its bad batches.

nanwatch run --raise python examples/findings_to_tensorboard.py runs/
"""

import sys

import nanwatch
import torch
from torch.utils.tensorboard import SummaryWriter

writer = SummaryWriter(sys.argv[1])


def log_finding(record: nanwatch.Record) -> None:
    site = record["site"]
    tag = f"nanwatch/{site['function']}:{site['line']}" if site else f"nanwatch/{record['op']}"
    writer.add_scalar(f"{tag}/count", record["count"], record["last_step"])
    writer.add_text(f"{tag}/report", f"```\n{record['report']}```", record["last_step"])


torch.manual_seed(0)
model = torch.nn.Linear(4, 2, bias=False).cuda()
optimizer = torch.optim.AdamW(model.parameters())

with writer, nanwatch.on_finding(log_finding):
    for step in range(8):
        batch = torch.randn(3, 4)
        if step in (2, 5):
            batch[1] = 0  # the loss stays finite, and the slope of its root does not
        optimizer.zero_grad()
        try:
            model(batch.cuda()).square().sum(1).sqrt().mean().backward()
            optimizer.step()
        except FloatingPointError as error:
            print(f"step {step} skipped: {error}")

print("weights finite:", bool(model.weight.isfinite().all()))
