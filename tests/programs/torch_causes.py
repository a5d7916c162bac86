"""One birth for each cause. With the argument `cured`, each has had the cure that its report gives."""

import sys

import torch
import torch.nn.functional as F
from scenario import gpu

IS_CURED = sys.argv[1] == "cured"
INF = float("inf")
torch.backends.cudnn.enabled = False


def with_cure(faulty, cured):
    return cured if IS_CURED else faulty


def count_of_zero():
    count = gpu([False]).sum()
    return gpu(0.0) / with_cure(count, count.clamp(min=1))


def divisor_of_zero():
    divisor = gpu([0.0, 2.0])
    return gpu([1.0, 1.0]) / with_cure(divisor, divisor.clamp(min=1e-12))


def epsilon_in_fp16():
    rows = torch.zeros(2, 3).half().cuda()
    return F.normalize(rows, eps=with_cure(1e-12, 1e-4))


def adam_in_fp16():
    weight = torch.nn.Parameter(gpu([1.0, 1.0]).half())
    weight.grad = gpu([0.0, 1.0]).half()
    torch.optim.Adam([weight], eps=with_cure(1e-8, 1e-4)).step()
    return weight


def slope_of_a_root():
    x = gpu([0.0, 1.0]).requires_grad_()
    return torch.autograd.grad((x + with_cure(0, 1e-12)).sqrt().sum(), x)[0]


def product_in_fp16():
    x = torch.full((2, 2), 300.0).to("cuda", with_cure(torch.float16, torch.bfloat16))
    return x @ x


def large_exponent():
    x = gpu([1.0, 100.0])
    return (x - with_cure(0, x.max())).exp()


def log_of_zero():
    chance = gpu([0.0, 0.5])
    return with_cure(chance, chance.clamp(min=1e-12)).log()


def rounded_variance():
    variance = gpu([-1e-7, 2.0])
    return with_cure(variance, variance.clamp(min=0)).sqrt()


def rounded_cosine():
    cosine = gpu([1.000001, 0.5])
    return with_cure(cosine, cosine.clamp(-0.9999, 0.9999)).acos()


def row_masked_throughout():
    return torch.full((2, 2), with_cure(-INF, -1e4), device="cuda").softmax(-1)


def finite_mask_in_fp16():
    mask = torch.full((2,), with_cure(torch.finfo(torch.half).min, -1e4), device="cuda", dtype=torch.half)
    return mask + gpu([-100.0, -90.0]).half()


def every_target_ignored():
    logits, targets = gpu([[1.0, 2.0]]), gpu([-100])
    if IS_CURED:
        return F.cross_entropy(logits, targets, reduction="sum") / (targets >= 0).sum().clamp(min=1)
    return F.cross_entropy(logits, targets)


def impossible_alignment():
    scores = torch.randn(2, 1, 3).cuda().log_softmax(-1)
    return F.ctc_loss(scores, gpu([[1, 1]]), [2], [2], zero_infinity=IS_CURED)


def weight_of_zeros():
    layer = torch.nn.Linear(2, 2).cuda()
    if not IS_CURED:
        torch.nn.init.zeros_(layer.weight)
    layer = torch.nn.utils.parametrizations.weight_norm(layer)
    if IS_CURED:
        torch.nn.init.zeros_(layer.parametrizations.weight.original0)
    return layer.weight


def missing_target():
    guess, target = gpu([1.0, 2.0]).requires_grad_(), gpu([1.0, float("nan")])
    errors = (guess - with_cure(target, target.nan_to_num())).square()
    return torch.autograd.grad(errors[~target.isnan()].sum(), guess)[0]


def without_a_cure():
    gpu([-1, 1]).log()  # @log_of_an_integer
    gpu([-1, 1]).sqrt()  # @root_of_an_integer
    gpu([0, 1]).rsqrt()  # @inverse_root_of_an_integer
    gpu([0, 1]) / gpu([0, 1])  # @integers_divided
    gpu([100000]).half()  # @integer_too_large
    gpu([1.0]) % gpu([0])  # @remainder
    gpu([[1.0, 2.0]]).var(0)  # @variance_of_one
    F.group_norm(gpu([[3e38, 3e38, -3e38]]), 1)  # @too_large_inside
    gpu([1e5] * 9).prod()  # @long_product
    torch.special.zeta(gpu([1.0]), gpu([1.0]))  # @pole
    F.batch_norm(gpu([[1.0]]), gpu([0.0]), gpu([-1.0]))  # @negative_variance
    gpu([1000.0]).to(torch.float8_e4m3fn)  # @too_large_for_fp8


CURABLE = [
    count_of_zero,
    divisor_of_zero,
    epsilon_in_fp16,
    slope_of_a_root,
    product_in_fp16,
    large_exponent,
    log_of_zero,
    rounded_variance,
    rounded_cosine,
    row_masked_throughout,
    finite_mask_in_fp16,
    every_target_ignored,
    impossible_alignment,
    weight_of_zeros,
    missing_target,
    adam_in_fp16,
]
for case in CURABLE:
    assert bool(case().isfinite().all()) == IS_CURED, case
if not IS_CURED:
    without_a_cure()


def overflowing(size, samples):
    batch = torch.ones(size, 2, 3)
    batch[samples, 1] = 6e4
    return batch.half().cuda()


weight = torch.ones(1, 3).half().cuda()
F.linear(overflowing(12, [1, 4, 6, 7, 8, 10]), weight)  # @scattered_samples
F.linear(overflowing(256, [3, 65, 250]), weight)  # @large_batch
F.linear(overflowing(256, list(range(5, 90))), weight)  # @run_of_samples
overflowing(8, [0, 2, 7]).contiguous()[:, 1:].mul_(2)  # @in_a_view
torch.tensor([[0.0], [INF], [0.0], [INF], [0.0], [INF]]).cuda()  # @uploaded
torch.cuda.synchronize()
