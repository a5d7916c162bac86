"""Nothing is predicted above the highest thresholds, so precision there is 0/0, and the plot leaves a gap."""
import os

import numpy
import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

scores, truth = (torch.rand(40) * 0.7).to(device), (torch.rand(40) > 0.5).to(device)
predicted = scores >= torch.linspace(0, 1, 6, device=device)[:, None]
precision = (predicted & truth).sum(1) / predicted.sum(1)
curve = numpy.ma.masked_invalid(precision.cpu().numpy())
assert curve.count() == 4 and 0 < curve.mean() < 1
print("ok")
