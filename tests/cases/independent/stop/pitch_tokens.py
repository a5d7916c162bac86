"""Pitch shifted down in hertz goes negative in unvoiced frames, and its NaN note number is cast to an embedding index."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

embedding = torch.nn.Embedding(128, 4).to(device)
hertz = torch.tensor([220.0, 233.0, 0.0, 0.0, 247.0, 262.0], device=device)
lowered = hertz - 30
notes = 69 + 12 * torch.log2(lowered / 440)  # origin
tokens = notes.round().long().clamp(0, 127)
with torch.no_grad():
    conditioning = embedding(tokens)
print("tokens", tokens.tolist(), "energy", conditioning.square().mean().item())
