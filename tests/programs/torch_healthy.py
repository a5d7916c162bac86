"""Programs that are full of NaN and Inf, and right. Each checks its own result."""

import math

import torch
import torch.nn.functional as F
from scenario import gpu, main
from torch import nn

INF = float("inf")


def step(parameters, loss, optimizer=torch.optim.SGD, **options):
    parameters = list(parameters)
    loss.backward()
    optimizer(parameters, lr=0.1, **options).step()
    assert all(parameter.isfinite().all() for parameter in parameters)


def running_best():
    best = torch.full((3,), INF, device="cuda")
    assert best.min().item() == INF
    for _ in range(3):
        best = torch.minimum(best, torch.rand(3).cuda())
    assert best.max().item() < 1


def nearest_neighbour():
    points = torch.randn(5, 2).cuda()
    distances = (points[:, None] - points).square().sum(-1)
    distances.fill_diagonal_(INF)
    assert (distances.argmin(1) != torch.arange(5).cuda()).all()
    assert (1 / distances).sum().isfinite()


def log_space_recursion():
    moves = nn.Parameter(torch.randn(3, 3).cuda())
    alpha = gpu([0.0, -INF, -INF])
    for _ in range(3):
        alpha = (alpha[:, None] + moves).logsumexp(0)
    step([moves], -alpha.logsumexp(0))


def log_of_a_mask():
    scores = nn.Parameter(torch.randn(2, 4).cuda())
    allowed = gpu([[1.0, 1, 0, 0], [1, 0, 1, 1]])
    step([scores], (scores + allowed.log()).softmax(-1).square().sum())


def masked_categorical():
    logits = nn.Parameter(torch.randn(2, 4).cuda())
    policy = torch.distributions.Categorical(logits=logits.masked_fill(gpu([False, True, False, True]), -INF))
    step([logits], -policy.log_prob(policy.sample()).mean() - 0.01 * policy.entropy().mean())


def masked_max_pool():
    tokens = nn.Parameter(torch.randn(2, 3, 4).cuda())
    padding = gpu([[False, False, True], [False, True, True]])
    step([tokens], tokens.masked_fill(padding[..., None], -INF).max(dim=1).values.sum())


def attention_with_an_empty_row():
    tokens = nn.Parameter(torch.randn(1, 2, 4, 8).cuda())
    allowed = torch.ones(4, 4, dtype=torch.bool).tril(-1).cuda()
    with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
        step([tokens], F.scaled_dot_product_attention(tokens, tokens, tokens, allowed).sum())


def divergence_from_one_hot_targets():
    logits = nn.Parameter(torch.randn(2, 3).cuda())
    step([logits], F.kl_div(logits.log_softmax(-1), gpu([[1.0, 0, 0], [0, 0.5, 0.5]]), reduction="batchmean"))


def saturated_cross_entropy():
    chance = nn.Parameter(gpu([0.0, 1.0, 0.5]))
    step([chance], F.binary_cross_entropy(chance, gpu([0.0, 1.0, 1.0])))


def impossible_alignment():
    torch.backends.cudnn.enabled = False
    logits = nn.Parameter(torch.randn(3, 2, 4).cuda())
    targets = gpu([[1, 1, 1], [1, 2, 0]])
    step([logits], F.ctc_loss(logits.log_softmax(-1), targets, [3, 3], [3, 2], zero_infinity=True))


def inverse_degree():
    degree = gpu([2.0, 0.0, 1.0])
    scale = degree.pow(-0.5)
    scale[scale == INF] = 0
    weight = nn.Parameter(torch.ones(3).cuda())
    step([weight], (weight * scale).sum())


def metrics_of_absent_classes():
    overlap = gpu([1.0, 0.0, 2.0]) / gpu([2.0, 0.0, 4.0])
    assert overlap.nanmean().item() == 0.5
    assert overlap[~overlap.isnan()].tolist() == [0.5, 0.5]


def unbounded_clamp_and_norm():
    weight = nn.Parameter(torch.randn(4).cuda())
    weight.clamp(-INF, INF).square().sum().backward()
    nn.utils.clip_grad_norm_([weight], INF, norm_type=INF)
    step([weight], weight.sum())


def gradients_cleaned_by_hand():
    weight = nn.Parameter(gpu([1.0, 0.0]))
    weight.sqrt().sum().backward()
    weight.grad.nan_to_num_(0, 1, -1)
    step([weight], weight.sum())


def fused_optimizer_under_a_scaler():
    model = nn.Linear(4, 4).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    scaler = torch.amp.GradScaler(init_scale=2.0**20)
    for _ in range(8):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16):
            loss = model(torch.randn(2, 4).cuda()).square().mean()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert 1 < scaler.get_scale() < 2.0**20 and model.weight.isfinite().all()


def cache_filled_as_it_goes():
    torch.full((6, 32), math.nan, device="cuda")
    cache = torch.empty(6, 32, device="cuda")
    for position in range(4):
        cache[position] = torch.randn(32).cuda()
        cache.index_copy_(0, gpu([position]), torch.randn(1, 32).cuda())
        assert math.isfinite(cache[: position + 1].softmax(0).sum().item())
    assert cache[gpu([0, 2])].argmax().item() >= 0


def initialised_late():
    torch.full((4096,), math.nan, device="cuda")
    with torch.device("meta"):
        model = nn.Sequential(nn.Linear(8, 8), nn.LayerNorm(8))
    model.to_empty(device="cuda")
    for layer in model:
        layer.reset_parameters()
    nn.init.trunc_normal_(model[0].weight, std=0.02)
    step(model.parameters(), model(torch.randn(2, 8).cuda()).square().sum(), torch.optim.Adam)


def checkpoint_with_unwritten_memory():
    torch.full((64,), math.nan, device="cuda")
    assert torch.empty(64, device="cuda").cpu().shape == (64,)


def gumbel_noise():
    logits = nn.Parameter(torch.randn(4).cuda())
    noise = -(-gpu([0.0, 0.3, 0.6, 0.9]).log()).log()
    assert (logits + noise).argmax().item() != 0


def unreachable_states():
    scores = gpu([[0.0, -INF], [-INF, -INF]])
    assert scores.logsumexp(1).tolist() == [0, -INF]


def parameter_with_a_mask():
    moves = nn.Parameter(torch.randn(3, 3).cuda())
    moves.data[0, 1] = -INF
    moves.logsumexp(1).sum().backward()
    torch.optim.Adam([moves]).step()
    assert moves.isinf().sum().item() == 1


def gradients_ranked_for_a_log():
    model = nn.Linear(4, 4).cuda()
    optimizer, scaler = torch.optim.Adam(model.parameters()), torch.amp.GradScaler(init_scale=2.0**22)
    with torch.autocast("cuda", torch.float16):
        loss = model(torch.randn(4, 4).cuda()).square().mean()
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    assert model.weight.grad.flatten().topk(2).values.isnan().any()
    scaler.step(optimizer)
    assert model.weight.isfinite().all()


def tensors_without_plain_storage():
    from torch._subclasses import FakeTensorMode

    sparse = torch.eye(3).to_sparse().cuda()
    assert (sparse * 2).to_dense().sum().item() == 6
    table = nn.Embedding(5, 2, sparse=True).cuda()
    table(gpu([1, 3])).sum().backward()
    rows = [torch.ones(2, 3).cuda(), torch.ones(1, 3).cuda()]
    for layout in (torch.strided, torch.jagged):
        assert sum(row.sum() for row in (torch.nested.nested_tensor(rows, layout=layout) * 2).unbind()) == 18
    assert (torch.empty(3, device="meta") / 0).shape == (3,)
    with FakeTensorMode():
        assert (torch.empty(3, device="cuda") / 0).is_cuda
    assert torch.vmap(torch.func.grad(torch.sin))(gpu([0.0, 0.0])).tolist() == [1, 1]


main(globals())
