"""Every answer to one prompt gets the same reward, so its advantages are 0/0 and pass through the clipped objective."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

policy = torch.nn.Linear(4, 6).to(device)
optimizer = torch.optim.AdamW(policy.parameters(), lr=1e-3, amsgrad=True)
rewards = torch.tensor([[1.0, 0, 0, 1], [1, 1, 1, 1], [0, 0, 1, 0]], device=device)
states, actions = torch.randn(12, 4).to(device), torch.randint(6, (12, 1)).to(device)
advantage = ((rewards - rewards.mean(1, keepdim=True)) / rewards.std(1, keepdim=True)).view(12, 1)  # origin
chosen = policy(states).log_softmax(-1).gather(1, actions)
ratio = (chosen - chosen.detach()).exp()
loss = -torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage).mean()
loss.backward()
optimizer.step()
print("mean reward", rewards.mean().item(), "weights finite:", bool(policy.weight.isfinite().all()))
