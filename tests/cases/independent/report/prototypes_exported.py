"""A class has no examples in the support set, and its 0/0 prototype is saved with the encoder."""
import os
import tempfile

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

encoder = torch.nn.Linear(5, 4).to(device)
labels = torch.tensor([0, 0, 1, 3, 3, 1], device=device)
with torch.no_grad():
    features = encoder(torch.randn(6, 5).to(device))
sums = torch.zeros(4, 4, device=device).index_add_(0, labels, features)
prototypes = sums / torch.bincount(labels, minlength=4)[:, None]  # origin
with tempfile.TemporaryFile() as file:
    torch.save({"encoder": encoder.state_dict(), "prototypes": prototypes.cpu()}, file)
    file.seek(0)
    print("saved finite:", bool(torch.load(file)["prototypes"].isfinite().all()))
