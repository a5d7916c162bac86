"""Work whose outputs need no scan while their inputs are of ordinary size. See test_thinning.py."""

import math

import torch
import torch.nn.functional as F
from scenario import main

aten = torch.ops.aten
# x and y are 4 by 8, w has 8 elements, and `rows` picks one row twice.
EXPRESSIONS = """
x.half(); x.bfloat16(); x.double().float(); x.t().contiguous(); torch.cat([x, y]); x.relu(); x.clamp(-1e38, 2)
x.clamp_min(0).half(); -x; x.abs(); torch.maximum(x, y); torch.where(mask, x, y)
x.masked_fill(mask, 7e4).half(); x.flip(0); x.tril(); x + y; x - y; x.add(y, alpha=1e30)
x.add(y, alpha=2**62) * 2**62; 3e38 - x; x + huge; x * y; x * y * x * y * x * y * x * y * x; x * 1e35
x * huge * huge; huge.half(); x * mask; x / 1e-35; x / 0; x / y; x.lerp(y, 1e30); x.addcmul(x, y, value=1e25)
F.gelu(x); F.gelu(x, approximate='tanh'); F.silu(x); x.tanh(); x.sigmoid(); F.leaky_relu(x, 1e35)
x.softmax(1); x.log_softmax(1); x.half().log_softmax(1); x.half() + y.half()
aten.gelu_backward(y, x, approximate='tanh'); aten.silu_backward(y, x); aten.tanh_backward(y, x)
aten.sigmoid_backward(y, x); aten.threshold_backward(y, x, 0); aten._softmax_backward_data(y, x, 1, x.dtype)
F.layer_norm(x, [8], w, w); F.layer_norm(x * 0, [8], eps=0); F.rms_norm(x, [8], w)
F.batch_norm(x, None, None, w, w, True); F.batch_norm(x, w, -w.abs()); x[rows]; x.index_select(0, rows)
x.clone().index_copy_(0, rows[:1], y[:1]); x.clone().index_add_(0, rows, y[:2])
x.clone().index_put_((rows,), y[:2], accumulate=True); x.clone().index_fill_(0, rows, math.inf)
torch._foreach_mul([x, w], 1e35); torch._foreach_div([x, w], [1e-35, 0.0]); x.relu().log()
(x * 0).div_(y * 0); (-x.abs()).sqrt_(); (x * 1).exp(); (x * 1) @ (y * 1).t(); (x * 1)[1:].rsqrt()
"""
VALUES = [1.0, 6e4, 1e19, 3.4e38, math.inf, math.nan]


def hostile(waits):
    """Each expression on each size of value. Each has a file name of its own, so that its site is new."""
    torch.manual_seed(0)
    names = {"torch": torch, "F": F, "aten": aten, "math": math, "rows": torch.tensor([1, 1]).cuda()}
    names.update(mask=(torch.rand(4, 8) < 0.5).cuda(), huge=torch.full((4, 8), 2**62).cuda())
    expressions = [each.strip() for line in EXPRESSIONS.split("\n") if line for each in line.split(";")]
    for value in VALUES:
        given = {"x": torch.rand(4, 8).sub(0.5).sign() * value, "w": torch.full([8], min(6e4, value))}
        given["y"] = given["x"].roll(1, 0)
        for number, expression in enumerate(expressions):
            upload = "x, y, w = (given[name].cuda() for name in 'xyw')"
            source = f"{upload}\n{'torch.cuda.synchronize()' * int(waits)}\n{expression}"
            exec(compile(source, f"{value}_{number}.py", "exec"), {**names, "given": given})
            torch.cuda.synchronize()


def late_overflow():
    """Nothing is out of the ordinary until one value of step 3."""
    weight = torch.ones(64, 64, device="cuda", requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=1e-3)
    for step in range(5):
        batch = torch.ones(8, 64)
        batch[5, 9] = 1e30 if step == 3 else 1
        x = batch.cuda().relu()
        squares = x * x  # @squares
        (squares.add_(1).relu_() @ weight).mean().backward()
        optimizer.step()
    torch.cuda.synchronize()


def log_of_masked_zeros():
    scores = torch.ones(8, 64, device="cuda")
    hidden = torch.arange(64, device="cuda") > 9
    for fill in (-1e9, torch.finfo(torch.float32).min, -math.inf):
        for _ in range(3):
            print((scores.masked_fill(hidden, fill).softmax(1) * 1).log().cpu().shape)


def rows(use, count, value="1"):
    cache = torch.zeros(2, int(count), 16, device="cuda")
    place = torch.tensor([3], device="cuda")
    for step in range(6):
        row = torch.ones(2, 1, 16, device="cuda")
        if step == 4:
            row = row / float(value)  # @row
        if use == "index_copy":
            cache.index_copy_(1, place, row)
        elif use == "index_put":
            cache[:, place] = row
        else:
            cache[:, step] = row[:, 0]
        read = cache[:, place + step - 3 if use == "slice" else place]
    print((cache[0].index_select(0, place + (use == "slice")) + read).sum().item())


def row_by_row(count):
    buffer = torch.zeros(int(count), 4, device="cuda")
    row = torch.ones(4, device="cuda")
    for number in range(int(count)):
        buffer[number] = row / 0 if number == 77 else row  # @one_row
        if number % 500 == 0:
            torch.cuda.synchronize()
    print(buffer[78:].sum().item(), flush=True)
    print(buffer.sum().item())


main(globals(), takes_arguments=True)
