"""Two keyframes have the same latent, so spherical interpolation divides zero by sin(0) and the frames come back NaN."""
import os

import torch

device = os.environ.get("CASE_DEVICE", "cuda")
torch.manual_seed(0)

decoder = torch.nn.ConvTranspose2d(4, 3, 2, stride=2).to(device).eval()
first = torch.randn(16).sign().to(device)
second = first.clone()
share = torch.linspace(0, 1, 3, device=device)[:, None]
with torch.no_grad():
    angle = torch.dot(first / 4, second / 4).clamp(-1, 1).acos()
    latents = (((1 - share) * angle).sin() * first + (share * angle).sin() * second) / angle.sin()  # origin
    frames = decoder(latents.view(3, 4, 2, 2)).tanh().permute(0, 2, 3, 1).cpu().numpy()
print("mean brightness", frames.mean())
