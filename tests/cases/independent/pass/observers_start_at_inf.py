"""Observers' bounds start at Inf, one branch is never calibrated, and all of them are copied, saved and loaded."""
import copy
import io
import os

import torch
from torch.ao.quantization.observer import MinMaxObserver, MovingAverageMinMaxObserver

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

observers = torch.nn.ModuleList([MinMaxObserver(), MovingAverageMinMaxObserver(), MinMaxObserver()]).to(device)
restored = copy.deepcopy(observers)
for batch in range(3):
    x = torch.randn(4, 6).to(device)
    observers[1](observers[0](x).relu())
file = io.BytesIO()
torch.save(observers.state_dict(), file)
file.seek(0)
restored.load_state_dict(torch.load(file))
assert all(0 < used.calculate_qparams()[0].item() < 1 for used in restored[:2])
assert restored[2].min_val.isinf().all()
print("ok")
