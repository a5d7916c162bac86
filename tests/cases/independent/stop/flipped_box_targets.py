"""A horizontal flip forgets to swap the corners, so the log of a negative width becomes a regression target."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

anchors = torch.tensor([[8.0, 8, 24, 24], [30, 10, 50, 40]], device=device)
boxes = torch.tensor([[10.0, 9, 25, 22], [28, 12, 52, 38]], device=device)
head = torch.nn.Linear(6, 2).to(device)
optimizer = torch.optim.SGD(head.parameters(), lr=0.01, momentum=0.9)
for flip in (False, True):
    truth = boxes.clone()
    if flip:
        truth[:, ::2] = 64 - truth[:, ::2]
    target = torch.log((truth[:, 2:] - truth[:, :2]) / (anchors[:, 2:] - anchors[:, :2]))  # origin
    loss = torch.nn.functional.smooth_l1_loss(head(torch.randn(2, 6).to(device)), target)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print("box loss", loss.item())
