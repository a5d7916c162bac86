"""PyTorch programs on which nanwatch could claim too much, or do harm. Each takes one more argument."""

import ctypes
import sys

import torch
from scenario import gpu, main
from torch.profiler import record_function

INF = float("inf")


def half(rows, value):
    return torch.full((rows, 8), value, dtype=torch.half).cuda()


def overflows_beside_a_mask():
    mask = gpu([0, -INF], dtype=torch.half)
    if sys.argv[2] == "downwards":
        scores = torch.nn.functional.linear(half(2, 200), half(2, -200), mask)  # @downwards
    elif sys.argv[2] == "pointwise":
        scores = gpu([6e4, 1], dtype=torch.half).add(mask + 6e4)  # @pointwise
    else:
        scores = torch.nn.functional.linear(half(2, 200), half(2, 200), mask)  # @upwards
    print((scores.softmax(-1) if sys.argv[2] == "softmax" else scores).tolist())


def uses_masks_in_many_ways():
    mask = gpu([0, -INF])
    scores = torch.nn.functional.linear(torch.ones(3, 2).cuda(), torch.ones(2, 2).cuda(), mask)
    for result in (scores, -scores, scores * -2, 1 - scores, scores.abs(), scores.repeat(2, 2), scores.sum()):
        result.tolist()


def writes_through_an_integer_view():
    values = torch.full((4,), 3e38, device="cuda")
    values.view(torch.int32).add_(1 << 23)  # @integer_view
    print(values.tolist())


def writes_a_format_that_has_no_scan():
    print(gpu([1.0, 2.0]).to(torch.float8_e8m0fnu).view(torch.uint8).tolist())


def accumulates_onto_its_bias():
    rows, bias = half(2, 200), torch.ones(2, 2, dtype=torch.half).cuda()
    if sys.argv[2] == "addmm":
        result = torch.addmm(bias, rows, rows.t())  # @addmm
    else:
        result = torch.baddbmm(bias[None], rows[None], rows.t()[None])  # @baddbmm
    print(result.tolist())


def grows_into_stale_memory():
    torch.full((4000,), float("nan"), device="cuda")
    buffer = torch.ones(4, device="cuda").resize_(4000)
    buffer[:8] = 1
    print(buffer.cpu()[:8].sum().item())


def numbers_its_ranges():
    """More ranges than nanwatch keeps names for, and then an overflow inside aten::linear."""
    small, large = torch.ones(2, 2), torch.full((2, 2), 1e30)
    for step in range(34_000):
        with record_function(f"step {step}"):
            torch.nn.functional.linear(small, small, small[0])
    with record_function("the last step"):
        result = torch.nn.functional.linear(large, large, small[0])  # @numbered
    (result - result).argmax()


@torch.library.custom_op("claims::grow", mutates_args=["workspace"])
def grow(workspace: torch.Tensor, size: int) -> None:
    workspace.resize_(size).zero_()


def reallocates_its_arguments():
    # On the host, large enough that free() unmaps the old memory.
    device, size = sys.argv[2], 16 << 20 if sys.argv[2] == "cpu" else 256
    larger = torch.ones(2 * size, device=device)
    grow(torch.zeros(size, device=device), 2 * size)
    torch.ops.inductor.resize_storage_bytes_(torch.zeros(size, device=device), 0)
    torch.unbind_copy(larger[None], out=[torch.zeros(size, device=device)])
    torch.split_with_sizes_copy(larger, [2 * size], out=[torch.zeros(size, device=device)])


def updates_a_graph_of_its_own():
    gpu([1.0]).sqrt().item()
    print(ctypes.CDLL(sys.argv[2]).update_graph())


def probes_for_a_gpu():
    """As transformers does in each forward pass."""
    for _ in range(3):
        try:
            torch.cuda.is_current_stream_capturing()
        except RuntimeError:
            print("no GPU")
        torch.ones(2).sqrt()
    if sys.argv[2] == "unguarded":
        torch.cuda.is_current_stream_capturing()  # @unguarded


main(globals())
