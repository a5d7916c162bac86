"""Healthy training loops with accelerate."""

import tempfile

import torch
import torch.nn.functional as F
from accelerate import Accelerator
from accelerate.utils import GradScalerKwargs
from support import assert_trained, main, perceptron, points, show, weights
from torch.utils.data import DataLoader


def prepare(accelerator):
    assert accelerator.device.type == "cuda"
    model = perceptron()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=8)
    return accelerator.prepare(model, optimizer, DataLoader(points(16), batch_size=4), scheduler)


def epoch(accelerator, model, optimizer, loader, scheduler):
    before = weights(model)
    losses = []
    for inputs, labels in loader:
        with accelerator.accumulate(model):
            loss = F.cross_entropy(model(inputs), labels)
            accelerator.backward(loss)
            if accelerator.sync_gradients:
                accelerator.clip_grad_norm_(model.parameters(), 0.5)
            optimizer.step()
            scheduler.step()
            optimizer.zero_grad()
        losses.append(accelerator.gather(loss.detach()).item())
    show("losses", losses)
    assert_trained(model, before)


def fp16_with_clipping():
    # So high that the first steps overflow and are skipped, as happens now and then in any long run.
    scale = 2.0**19
    accelerator = Accelerator(mixed_precision="fp16", kwargs_handlers=[GradScalerKwargs(init_scale=scale)])
    epoch(accelerator, *prepare(accelerator))
    show("scale", accelerator.scaler.get_scale())
    assert accelerator.scaler.get_scale() < scale


def bf16_with_accumulation():
    accelerator = Accelerator(mixed_precision="bf16", gradient_accumulation_steps=2)
    epoch(accelerator, *prepare(accelerator))


def state_saved_and_loaded():
    accelerator = Accelerator(mixed_precision="fp16")
    model, *rest = prepare(accelerator)
    epoch(accelerator, model, *rest)
    with tempfile.TemporaryDirectory() as folder:
        accelerator.save_state(folder)
        epoch(accelerator, model, *rest)
        expected = weights(model)
        accelerator.load_state(folder)
    epoch(accelerator, model, *rest)
    torch.testing.assert_close(weights(model), expected)


main(globals())
