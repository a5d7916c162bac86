"""PyTorch on the NVIDIA libraries that the simulated GPU lacks. Usage: torch_libraries.py NAME healthy|faulty

A scenario computes from ordinary numbers, and checks its results against the CPU's. The faulty run then calls
it again with finite numbers that overflow inside the library. CASE_DEVICE=cpu runs the same code with no GPU.
"""

import copy
import os
import sys

import torch
import torch.distributed as distributed
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

DEVICE = os.environ.get("CASE_DEVICE", "cuda")
HUGE = 1e30  # finite in fp32 and bf16, and its square is not


def need_capability(major, minor):
    if DEVICE == "cuda" and torch.cuda.get_device_capability() < (major, minor):
        print(f"skip: needs compute capability {major}.{minor}")
        sys.exit()


def leaf(values):
    return values.detach().to(DEVICE).requires_grad_()


def finish(result, expected, faulty, tolerance=0.05):
    """Makes a loss of the result, which is where a faulty run must stop."""
    # If nothing stops, this tells a NaN that was missed from one that the library never made.
    print("finite" if result.isfinite().all() else "not finite", flush=True)
    loss = (torch.view_as_real(result) if result.is_complex() else result).float().sum()
    (loss if loss.requires_grad else loss * leaf(torch.ones(()))).backward()
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    if not faulty:
        actual = result.detach().cpu().to(expected.dtype)
        torch.testing.assert_close(actual, expected.detach(), atol=tolerance, rtol=tolerance)


def attention(backend, faulty):
    need_capability(8, 0)
    # A length that is no multiple of a tile, so that the kernels leave padding unwritten.
    values = torch.randn(3, 2, 4, 100, 64).bfloat16()
    expected = F.scaled_dot_product_attention(*values.float(), is_causal=True)
    if faulty:
        values[:2] = HUGE
    query, key, value = map(leaf, values)
    with sdpa_kernel(backend if DEVICE == "cuda" else SDPBackend.MATH):
        result = F.scaled_dot_product_attention(query, key, value, is_causal=True)  # @attention
    finish(result, expected, faulty)


def flash_attention(faulty):
    attention(SDPBackend.FLASH_ATTENTION, faulty)


def efficient_attention(faulty):
    attention(SDPBackend.EFFICIENT_ATTENTION, faulty)


def cudnn_attention(faulty):
    attention(SDPBackend.CUDNN_ATTENTION, faulty)


def convolution(faulty):
    images, weight = torch.randn(4, 16, 12, 12).half(), torch.randn(32, 16, 3, 3).half() / 12
    expected = F.conv2d(images.float(), weight.float(), padding=1)
    if faulty:
        images, weight = torch.full_like(images, 300), torch.full_like(weight, 300)
    images, weight = (leaf(each.contiguous(memory_format=torch.channels_last)) for each in (images, weight))
    result = F.conv2d(images, weight, padding=1)  # @convolution
    finish(result, expected, faulty)


def tuned_convolution(faulty):
    """cuDNN then runs many plans inside the one operator, in workspaces that come and go."""
    torch.backends.cudnn.benchmark = True
    convolution(faulty)


def recurrent(faulty):
    layer, steps = nn.RNN(16, 16, nonlinearity="relu"), torch.randn(1 if faulty else 5, 2, 16)
    expected, _ = layer(steps)
    if faulty:
        steps.fill_(HUGE)
        nn.init.constant_(layer.weight_ih_l0, HUGE)
    layer, steps = copy.deepcopy(layer).to(DEVICE), leaf(steps)
    result, _ = layer(steps)  # @recurrent
    finish(result, expected, faulty)


def fp8_product(faulty):
    need_capability(8, 9)
    left, right = (torch.rand(rows, 64).to(torch.float8_e4m3fn) for rows in (32, 48))
    expected = left.float() @ right.float().T / 4
    scale = torch.tensor(HUGE if faulty else 0.5).to(DEVICE)
    # cuBLASLt takes the second matrix only by columns.
    left, right = left.to(DEVICE), right.to(DEVICE).T
    result = torch._scaled_mm(left, right, scale, scale, out_dtype=torch.bfloat16)  # @fp8_product
    finish(result, expected, faulty)


def linalg(faulty):
    root, target = torch.randn(12, 12), torch.randn(12, 3)
    matrix = root @ root.T / 12 + torch.eye(12)
    expected = torch.linalg.solve(matrix, target)
    if faulty:
        matrix, target = matrix / 1e15, target * HUGE
    else:
        check_factorisations(matrix)
    matrix, target = leaf(matrix), leaf(target)
    result = torch.linalg.solve(matrix, target)  # @linalg
    finish(result, expected, faulty, tolerance=1e-3)


def check_factorisations(on_cpu):
    matrix = on_cpu.to(DEVICE)
    lower = torch.linalg.cholesky(matrix)
    q, r = torch.linalg.qr(matrix)
    u, s, vh = torch.linalg.svd(matrix)
    values, vectors = torch.linalg.eigh(matrix)
    twice_inverted = torch.linalg.inv(torch.linalg.inv(matrix.expand(3, 12, 12)))[1]
    for rebuilt in (lower @ lower.T, q @ r, u * s @ vh, vectors * values @ vectors.T, twice_inverted):
        torch.testing.assert_close(rebuilt.cpu(), on_cpu, atol=1e-3, rtol=1e-3)


def fft(faulty):
    signal = torch.randn(4, 96)
    expected = torch.fft.rfft(signal)
    if faulty:
        signal.fill_(3e38)
    else:
        restored = torch.fft.ifft2(torch.fft.fft2(signal.to(DEVICE))).real
        torch.testing.assert_close(restored.cpu(), signal, atol=1e-3, rtol=1e-3)
    signal = leaf(signal)
    result = torch.fft.rfft(signal)  # @fft
    finish(result, expected, faulty, tolerance=1e-3)


def one_rank_group(faulty):
    """The fault is in a gradient, so that it passes through the group's all-reduce before it escapes."""
    backend = "nccl" if DEVICE == "cuda" else "gloo"
    distributed.init_process_group(backend, store=distributed.HashStore(), rank=0, world_size=1)
    sent = torch.arange(8.0).to(DEVICE)
    gathered, scattered = torch.empty_like(sent), torch.empty_like(sent)
    distributed.all_gather_into_tensor(gathered, sent)
    distributed.reduce_scatter_tensor(scattered, gathered)
    distributed.broadcast(scattered, 0)
    assert scattered.tolist() == list(range(8))

    model = nn.parallel.DistributedDataParallel(nn.Linear(4, 2, bias=False).to(DEVICE))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(3):
        batch = torch.rand(3, 4)
        if faulty and step == 2:
            batch[1] = 0
        optimizer.zero_grad()
        squared = model(batch.to(DEVICE)).square().sum(dim=1)
        squared.sqrt().mean().backward()  # @one_rank_group
        optimizer.step()
    print("finite" if model.module.weight.isfinite().all() else "not finite", flush=True)
    distributed.destroy_process_group()


torch.manual_seed(0)
scenario = globals()[sys.argv[1]]
scenario(faulty=False)
print("healthy", flush=True)
if sys.argv[2] == "faulty":
    scenario(faulty=True)
