"""A blank crop has a key of zero, normalize's epsilon vanishes in fp16, and the NaN is enqueued among the negatives."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

encoder = torch.nn.Linear(6, 4, bias=False)
encoder.register_buffer("queue", torch.nn.functional.normalize(torch.randn(4, 12), dim=0))
encoder.to(device)
with torch.no_grad():
    for start in (0, 4, 8):
        crops = torch.randn(4, 6)
        if start == 4:
            crops[2] = 0
        keys = encoder(crops.to(device)).half()
        keys = torch.nn.functional.normalize(keys, dim=1)  # origin
        encoder.queue[:, start : start + 4] = keys.T
print("queue finite:", bool(encoder.queue.isfinite().all()))
