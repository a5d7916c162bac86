"""Small versions of real models, trained under autocast. With a second argument, a fault is planted."""

import sys

import torch
import torch.nn.functional as F
from scenario import main
from torch import nn

PLANTED = len(sys.argv) > 2


class Gate(nn.Module):
    """Passes its input on, until a planted fault makes it divide by zero."""

    calls = 0

    def forward(self, x):
        self.calls += 1
        return x / torch.full((1,), float(not PLANTED or self.calls < 3), device="cuda")  # @planted


def train(model, loss_of):
    optimizer, scaler = torch.optim.AdamW(model.parameters(), lr=3e-3), torch.amp.GradScaler()
    losses = []
    for _ in range(4):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16):
            loss = loss_of()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    assert losses[-1] < losses[0]


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    sizes = {"vocab_size": 64, "n_positions": 16, "n_embd": 32, "n_layer": 2, "n_head": 2}
    config = GPT2Config(
        **sizes, bos_token_id=0, eos_token_id=0, loss_type="ForCausalLM", attn_implementation="eager"
    )
    model = GPT2LMHeadModel(config).cuda()
    block = model.transformer.h[1].mlp
    block.act = nn.Sequential(block.act, Gate())
    tokens = torch.randint(64, (2, 16)).cuda()
    train(model, lambda: model(tokens, labels=tokens).loss)


class Block(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else nn.Identity()

    def forward(self, x):
        result = self.body(x)
        result += self.shortcut(x)
        return F.relu(result, inplace=True)


def resnet():
    stem = [nn.Conv2d(3, 8, 3, 1, 1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 4)]
    model = nn.Sequential(*stem, Block(8, 8, 1), Gate(), Block(8, 16, 2), *head).cuda()
    images, labels = torch.randn(4, 3, 16, 16).cuda(), torch.arange(4).cuda()
    train(model, lambda: F.cross_entropy(model(images), labels))


main(globals())
