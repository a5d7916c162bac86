"""Days without a quote are NaN: the last quote is carried forward, and highs are kept with fmax in a buffer."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

quotes = torch.rand(7, 3) + 10
quotes[[1, 2, 4, 6], [0, 0, 2, 1]] = float("nan")
book = torch.nn.Module()
book.register_buffer("high", torch.zeros(3))
book.to(device)
prices = quotes.to(device).log()
for day in prices:
    torch.fmax(book.high, day, out=book.high)
latest = (torch.arange(7, device=device)[:, None] * ~prices.isnan()).cummax(0).values
filled = prices.gather(0, latest)
rises = (filled.diff(dim=0) > 0).long().sum().item()
assert torch.equal(filled.amax(0), book.high) and filled[2, 0] == filled[0, 0] and 0 < rises < 18
print("ok")
