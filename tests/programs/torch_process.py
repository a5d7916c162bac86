"""PyTorch among workers and profilers, on the CPU, and in runs that are checked only now and then."""

import sys

import torch
from scenario import gpu, main


def loads_data():
    gpu([1.0]).sqrt().item()
    rows = torch.utils.data.TensorDataset(torch.arange(8.0))
    loader = torch.utils.data.DataLoader(
        rows, 2, num_workers=1, pin_memory=True, multiprocessing_context=sys.argv[2]
    )
    print([batch.cuda(non_blocking=True).sqrt().sum().item() > 0 for (batch,) in loader])


def profiled():
    gpu([1.0]).sqrt().item()
    with torch.profiler.profile(profile_memory=True) as profile:
        root = gpu([-1.0]).sqrt()  # @profiled
    events = profile.key_averages()
    print(
        any(event.key == "aten::sqrt" and event.self_device_memory_usage == 512 for event in events),
        flush=True,
    )
    print(root.item())


def sampled():
    """The fault starts at the step that the second argument names. With a third, a scaler hides it."""
    weight = torch.nn.Parameter(gpu([1.0, 2.0]))
    optimizer = torch.optim.SGD([weight], lr=1e-3)
    scaler = torch.amp.GradScaler(init_scale=4.0, enabled=len(sys.argv) > 3)
    for step in range(12):
        optimizer.zero_grad()
        hidden = (weight * 2).tanh().exp().masked_fill(gpu([True, False]), float("-inf")).softmax(0) + weight
        roots = (hidden * float(step < int(sys.argv[2]))).sqrt()  # @sampled
        scaler.scale(roots.sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        roots.sum().item()


def served():
    import nanwatch

    table = gpu([1.0, 2.0])
    for request in range(6):
        print((((table - 2 * (request == 3)).log() + 1) * 2).tolist())  # @served
        nanwatch.step()


def out_of_memory_later():
    weight = torch.nn.Parameter(gpu([1.0, 2.0]))
    optimizer = torch.optim.SGD([weight], lr=1e-3)
    for _ in range(4):
        weight.sum().backward()
        optimizer.step()
    weight.detach().repeat(2**40)  # @out_of_memory_later


def on_both_devices():
    x = torch.nn.functional.linear(torch.ones(2, 3), torch.ones(4, 3), torch.ones(4))
    print(x.cuda().exp().sum().item() > 0)


if __name__ == "__main__":
    main(globals())
