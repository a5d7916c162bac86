"""NaN and Inf in what a program keeps: weights, buffers, optimizers' state and checkpoints."""

import copy
import io
import math
import os
import tempfile

import torch
from scenario import main
from torch import nn

DEVICE = os.environ.get("CASE_DEVICE", "cuda")


def on_device(values):
    return torch.tensor(values).to(DEVICE)


class Normaliser(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(2))
        self.register_buffer("lowest", torch.full((2,), math.inf))
        self.register_buffer("last_seen", torch.tensor(math.nan))

    def forward(self, x):
        self.lowest = torch.minimum(self.lowest, x)
        self.scale = 0.9 * self.scale + 0.1 / x  # @buffer_assigned_anew
        return x


def one_step(model):
    optimizer = torch.optim.Adam(model.parameters())
    model(on_device([[1.0, 2.0]])).sum().backward()
    optimizer.step()
    return optimizer


def buffer_assigned_anew():
    model = nn.Sequential(nn.Identity(), Normaliser()).to(DEVICE)
    model(on_device([1.0, 2.0]))
    model(on_device([1.0, 0.0])).sum().item()


def frozen_copy_updated_in_place():
    teacher = nn.Linear(2, 1).to(DEVICE).requires_grad_(False)
    one_step(nn.Linear(2, 1).to(DEVICE))
    teacher.bias.div_(on_device(0.0))  # @frozen_copy_updated_in_place
    torch.cuda.synchronize()


def average_that_is_never_called():
    model = nn.Linear(2, 1).to(DEVICE)
    average = copy.deepcopy(model).requires_grad_(False)
    one_step(model)
    average.bias.copy_(model.bias.detach() / 0)  # @average_that_is_never_called


def overflowed_on_the_way_to_the_gpu():
    model = nn.Linear(2, 1)
    model.bias.data.fill_(1e5)
    model.to(DEVICE, torch.half)  # @overflowed_on_the_way_to_the_gpu
    with torch.no_grad():
        model(on_device([[1.0, 2.0]]).half()).tolist()


def saved_over_the_last_checkpoint():
    model = Normaliser().to(DEVICE)
    model(on_device([1.0, 0.0]))
    torch.save(model.state_dict(), os.environ["CHECKPOINT"])


def skipped_by_the_scaler_at_any_scale():
    weight, scaler = nn.Parameter(on_device([0.0])), torch.amp.GradScaler()
    scaler.scale(weight.sqrt().sum()).backward()  # @skipped_by_the_scaler_at_any_scale
    scaler.step(torch.optim.SGD([weight], lr=0.1))


def loaded_second_moment():
    model = nn.Sequential(nn.Linear(2, 1)).to(DEVICE)
    optimizer = one_step(model)
    saved = optimizer.state_dict()
    saved["state"][1] = {**saved["state"][1], "exp_avg_sq": torch.tensor([math.inf])}
    optimizer.load_state_dict(saved)  # @loaded_second_moment
    optimizer.step()
    torch.cuda.synchronize()


def loaded_running_variance():
    norm = nn.BatchNorm1d(2).eval()
    norm.running_var[0] = math.nan
    norm.to(DEVICE)  # @loaded_running_variance
    with torch.no_grad():
        (norm(on_device([[1.0, 2.0]])) > 0).tolist()


def saved_table():
    one_step(nn.Linear(2, 1).to(DEVICE))
    return {"epoch": 3, "tables": {"priors": on_device([1.0, -1.0]).log()}}  # @saved


def saved_by_torch():
    torch.save(saved_table(), io.BytesIO())


def saved_by_safetensors():
    from safetensors.torch import save_file

    with tempfile.TemporaryDirectory() as folder:
        save_file(saved_table()["tables"], os.path.join(folder, "tables.safetensors"))


def saved_in_shards():
    from torch.distributed import checkpoint

    with tempfile.TemporaryDirectory() as folder:
        checkpoint.save(saved_table(), checkpoint_id=folder)


def saved_in_the_background():
    from torch.distributed import checkpoint

    with tempfile.TemporaryDirectory() as folder:
        checkpoint.async_save(saved_table(), checkpoint_id=folder).result()


def under_vmap_and_grad():
    def distance(weight, point):
        return (weight * point).square().sum().sqrt()  # @under_vmap_and_grad

    weight = nn.Parameter(on_device([1.0, 2.0]))
    points = on_device([[1.0, 1.0], [0.0, 0.0]])
    weight.grad = torch.vmap(torch.func.grad(distance), (None, 0))(weight.detach(), points).mean(0)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    optimizer.step()
    torch.cuda.synchronize()


def transforms_of_every_kind():
    x = on_device([[1.0, 4.0], [2.0, 9.0]])
    torch.func.jvp(torch.sin, (x,), (x,))
    torch.func.hessian(lambda v: v.sin().sum())(x[0])
    assert torch.func.functionalize(lambda v: v.clone().add_(1).sqrt())(x).isfinite().all()


def bounds_masks_and_sentinels():
    model = Normaliser().to(DEVICE)
    model.register_buffer("mask", on_device([1.0, 0.0]).log())
    model(on_device([1.0, 2.0]))
    torch.save(model.state_dict()["lowest"], io.BytesIO())
    assert model.last_seen.isnan()


def sentinels_in_use_and_saved():
    model = Normaliser()
    model.register_buffer("limits", torch.tensor([1.0, math.nan]))
    model.to(DEVICE)
    excess = torch.where(model.limits.isnan(), 0, on_device([2.0, 2.0]) - model.limits)
    torch.save(model.state_dict(), io.BytesIO())
    assert excess.sum().item() == 1


def broadcast_buffer_beside_a_guarded_nan():
    model = Normaliser().to(DEVICE)
    model.register_buffer("bias", on_device([0.0]).expand(1 << 20))
    zeros = on_device([0.0, 0.0])
    ratio = zeros / zeros
    assert model(ratio.nan_to_num(1)).sum().item() == 2


def filled_after_the_move():
    model = nn.Linear(2, 1)
    model.weight.data.fill_(math.nan)  # as memory that was never written may be
    model.to(DEVICE).half().float()
    model.load_state_dict(nn.Linear(2, 1).state_dict())
    one_step(model)


def buffer_mended_at_once():
    model = Normaliser().to(DEVICE)
    model(on_device([1.0, 0.0]))
    is_dead = on_device([False, True])
    model.scale[is_dead] = torch.ones(int(is_dead.sum()), device=DEVICE) if DEVICE == "cuda" else 1
    assert model.scale.sum().item() < 3


def loss_that_is_never_trained_on():
    weight = nn.Parameter(on_device([-1.0]))
    print(weight.log().sum().item())  # @loss_that_is_never_trained_on


main(globals())
