"""A sensor's gap arrives from NumPy as NaN, runs through a recurrent cell, and the forecast is sent out as JSON."""
import json
import os

import numpy
import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

cell, head = torch.nn.GRUCell(2, 4).to(device), torch.nn.Linear(4, 1).to(device)
readings = numpy.array([[[0.1, 1.0], [0.3, 0.9]], [[0.2, None], [0.4, 0.8]], [[0.3, 1.1], [0.5, 0.7]]], dtype=numpy.float32)
with torch.inference_mode():
    series = torch.as_tensor(readings, device=device)  # origin
    state = torch.zeros(2, 4, device=device)
    for reading in series:
        state = cell(reading, state)
    print(json.dumps({"forecast": head(state).flatten().tolist()}))
