"""Faults from bug reports and common idioms, beyond those in tests/cases."""

import io

import torch
import torch.nn.functional as F
from scenario import gpu, main
from torch import nn
from torch.utils.checkpoint import checkpoint


def train(parameters, loss_of, steps=2, optimizer=torch.optim.SGD, **options):
    optimizer = optimizer(parameters, **{"lr": 0.1, **options})
    for _ in range(steps):
        optimizer.zero_grad()
        loss_of().backward()
        optimizer.step()


def acos_at_one():
    cosine = nn.Parameter(gpu([0.3, 1.0]))
    train([cosine], lambda: cosine.acos().mean())  # @acos_at_one


def std_of_one_sample():
    weight = nn.Parameter(gpu([[1.0, 2.0]]))
    deviation = weight.std(dim=0)  # @std_of_one_sample
    ((weight - weight.mean(dim=0)) / (deviation + 1e-8)).sum().backward()


def mean_of_nothing():
    weight = nn.Parameter(gpu([1.0, 2.0]))
    loss = weight[weight > 5].mean()  # @mean_of_nothing
    (loss + weight.sum()).backward()


def every_label_ignored():
    logits = nn.Parameter(torch.randn(3, 5).cuda())
    loss = F.cross_entropy(logits, gpu([-100, -100, -100]))  # @every_label_ignored
    loss.backward()


def label_on_a_masked_class():
    logits = nn.Parameter(torch.randn(2, 3).cuda())
    masked = logits.masked_fill(gpu([False, False, True]), float("-inf"))
    loss = F.cross_entropy(masked, gpu([0, 2]))  # @label_on_a_masked_class
    loss.backward()


def mask_times_zero():
    scores = nn.Parameter(torch.randn(4).cuda())
    keep = gpu([1.0, 1.0, 0.0, 1.0])
    bias = (1 - keep) * float("-inf")  # @mask_times_zero
    (scores + bias).softmax(0)[0].backward()


def entropy_of_masked_logits():
    logits = nn.Parameter(torch.randn(4).cuda())
    log_p = logits.masked_fill(gpu([False, True, False, False]), float("-inf")).log_softmax(0)
    entropy = -(log_p.exp() * log_p)  # @entropy_of_masked_logits
    entropy.sum().backward()


def fractional_power():
    gain = nn.Parameter(gpu([0.5, -0.5]))
    bright = gain**2.2  # @fractional_power
    bright.mean().backward()


def gradient_of_a_power_at_zero():
    gain = nn.Parameter(gpu([0.5, 0.0]))
    train([gain], lambda: gain.pow(0.3).sum())  # @gradient_of_a_power_at_zero


def normalising_a_zero_vector():
    rows = nn.Parameter(gpu([[1.0, 2.0], [0.0, 0.0]]))
    unit = rows / rows.norm(dim=1, keepdim=True)  # @normalising_a_zero_vector
    unit.sum().backward()


def sampling_from_overflowed_logits():
    hidden = torch.full((1, 8), 300.0).half().cuda()
    logits = hidden @ torch.full((8, 4), 200.0).half().cuda()  # @sampling_from_overflowed_logits
    torch.multinomial(logits.softmax(-1), 1).tolist()


def cast_overflow():
    mask = torch.full((4,), -1e9).cuda()
    narrow = mask.half()  # @cast_overflow
    print((torch.ones(4).half().cuda() + narrow).softmax(0).tolist())


def fp16_sum_in_a_divisor():
    weights = torch.full((2048,), 60.0).half().cuda()
    total = weights.sum()  # @fp16_sum_in_a_divisor
    print((weights / total).max().item())


def divergence():
    weight = nn.Parameter(gpu([1.0, 2.0]))
    train([weight], lambda: (weight * weight).sum(), steps=30, lr=1e3)  # @divergence


def clipping_spreads_it():
    first, second = nn.Parameter(gpu([1.0, 0.0])), nn.Parameter(gpu([1.0]))
    optimizer = torch.optim.AdamW([second, first])
    root = first.sqrt()  # @clipping_spreads_it
    (root.sum() + second.sum()).backward()
    nn.utils.clip_grad_norm_([first, second], 1.0)
    optimizer.step()


def update_by_hand():
    weight = nn.Parameter(gpu([1.0, 0.0]))
    weight.sqrt().sum().backward()  # @update_by_hand
    weight.data -= 0.1 * weight.grad


def fused_adam():
    weight = nn.Parameter(gpu([1.0, 0.0]))
    train([weight], lambda: weight.sqrt().sum(), optimizer=torch.optim.Adam, fused=True)  # @fused_adam


def one_tensor_at_a_time():
    weight = nn.Parameter(gpu([1.0, 0.0]))
    train([weight], lambda: weight.sqrt().sum(), foreach=False, momentum=0.9)  # @one_tensor_at_a_time


def own_backward():
    class Reciprocal(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            context.save_for_backward(x)
            return x.clone()

        @staticmethod
        def backward(context, gradient):
            return gradient / context.saved_tensors[0]  # @own_backward

    weight = nn.Parameter(gpu([1.0, 0.0]))
    train([weight], lambda: Reciprocal.apply(weight).sum())


def gradient_penalty():
    weight = nn.Parameter(gpu([0.0, 0.0]))
    x = gpu([1.0, 2.0]).requires_grad_()

    def loss():
        (slope,) = torch.autograd.grad((weight * x).sum(), x, create_graph=True)
        return slope.square().sum().sqrt()  # @gradient_penalty

    train([weight], loss)


def backward_from_a_vector():
    weight = nn.Parameter(gpu([1.0, -1.0]))
    result = weight.log()  # @backward_from_a_vector
    result.backward(torch.ones(2).cuda())


def checkpointed(reentrant=False):
    def block(x):
        return x.sqrt()  # @checkpointed

    weight = nn.Parameter(gpu([1.0, 0.0]))
    train([weight], lambda: checkpoint(block, weight * 2, use_reentrant=reentrant).sum())


def checkpointed_reentrantly():
    checkpointed(reentrant=True)


def into_out():
    result = torch.empty(0).cuda()
    torch.log(gpu([1.0, -1.0]), out=result)  # @into_out
    print(result.tolist())


def beside_stale_values():
    torch.full((4, 32), float("nan"), device="cuda")
    cache = torch.empty(4, 32, device="cuda")
    cache[0] = 1
    cache[1] = torch.full((32,), -1.0).cuda().sqrt()  # @beside_stale_values
    print(cache[:2].sum().item())


def through_views_and_copies():
    root = gpu([[4.0, -1.0], [9.0, 1.0]]).sqrt()  # @through_views_and_copies
    joined = torch.cat([root.t().contiguous().flatten(), gpu([1.0])])
    print(joined[gpu([2, 4])].double().cpu())


def on_another_stream():
    side = torch.cuda.Stream()
    x = gpu([1.0, -1.0])
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        root = x.sqrt()  # @on_another_stream
    torch.cuda.current_stream().wait_stream(side)
    print((root * 2).tolist())


def to_pinned_memory():
    host = torch.empty(2).pin_memory()
    host.copy_(gpu([1.0, -1.0]).log(), non_blocking=True)  # @to_pinned_memory
    torch.cuda.synchronize()


def complex_division():
    spectrum = gpu([1 + 1j, 0j])
    print((spectrum / spectrum.abs()).tolist())  # @complex_division


def in_a_deep_layer():
    class Attention(nn.Module):
        def __init__(self, shift):
            super().__init__()
            self.shift = nn.Parameter(torch.tensor(shift))

        def forward(self, x):
            return (x + self.shift).log() + 3  # @in_a_deep_layer

    class Layer(nn.Module):
        def __init__(self, shift):
            super().__init__()
            self.attn = Attention(shift)

        def forward(self, x):
            return self.attn(x)

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.ModuleList(Layer(-99.0 if number == 17 else 0.0) for number in range(20))

        def forward(self, x):
            for layer in self.layers:
                x = layer(x)
            return x

    Model().cuda()(gpu([1.0, 2.0])).sum().backward()


def infinite_target():
    weight = nn.Parameter(gpu([1.0, 2.0]))
    target = torch.tensor([1.0, float("inf")]).cuda()  # @infinite_target
    F.mse_loss(weight, target).backward()


def negative_running_variance():
    norm = nn.BatchNorm1d(2).cuda().eval()
    norm.running_var[1] = -1
    print(norm(torch.randn(3, 2).cuda()).tolist())  # @negative_running_variance


def running_statistics_without_cudnn():
    torch.backends.cudnn.enabled = False
    features = gpu([[1.0, 2.0], [0.0, 3.0]]).reciprocal()  # @running_statistics_without_cudnn
    with torch.no_grad():
        nn.BatchNorm1d(2).cuda()(features)
    torch.cuda.synchronize()


def forward_overflow_under_a_scaler():
    model = nn.Linear(4, 4).cuda()
    nn.init.ones_(model.weight)
    optimizer, scaler = torch.optim.SGD(model.parameters(), lr=0.1), torch.amp.GradScaler()
    with torch.autocast("cuda", torch.float16):
        hidden = model(torch.full((2, 4), 3e4).cuda())  # @forward_overflow_under_a_scaler
    scaler.scale(hidden.float().mean()).backward()
    scaler.step(optimizer)
    scaler.update()


def refused_by_binary_cross_entropy():
    chance = nn.Parameter(gpu([-1.0, 1.0])).sqrt().sigmoid()  # @refused_by_binary_cross_entropy
    F.binary_cross_entropy(chance, gpu([0.0, 1.0])).backward()


def averaged_weights():
    weight, average = nn.Parameter(gpu([1.0, 2.0])), nn.Parameter(gpu([1.0, 2.0]))
    train([weight], weight.sum)
    with torch.no_grad():
        average.copy_(weight / (1 - 0.9**0))  # @averaged_weights


def infinite_learning_rate():
    weight = nn.Parameter(gpu([1.0, 2.0]))
    weight.sum().backward()
    torch.optim.SGD([weight], lr=float("inf")).step()  # @infinite_learning_rate


def beside_a_guarded_nan():
    counts = gpu([0.0, 1.0, 1.0])
    guarded = counts / counts
    logarithm = nn.Parameter(gpu([1.0, 1.0, -1.0])).log()  # @beside_a_guarded_nan
    torch.where(gpu([False, True, False]), guarded, logarithm).sum().backward()


def two_at_once():
    weight = nn.Parameter(gpu([1.0, -1.0]))
    first = weight.sqrt()  # @two_at_once
    second = weight.log()  # @the_second_of_two
    (first + second).sum().backward()


def padded_throughout():
    attention, tokens = nn.MultiheadAttention(8, 2, batch_first=True).cuda(), torch.randn(2, 3, 8).cuda()
    padding = gpu([[False, False, True], [True, True, True]])
    attention(tokens, tokens, tokens, key_padding_mask=padding)[0].mean().backward()  # @padded_throughout


def weight_of_an_absent_class():
    weight = 1.0 / torch.bincount(gpu([0, 0, 2]))  # @weight_of_an_absent_class
    logits = nn.Parameter(torch.randn(3, 3).cuda())
    F.cross_entropy(logits, gpu([0, 1, 2]), weight=weight / weight.sum()).backward()


def spoilt_checkpoint():
    model = nn.Linear(2, 1, bias=False).cuda()
    model.load_state_dict({"weight": torch.tensor([[1.0, float("nan")]])})  # @spoilt_checkpoint
    model(torch.ones(1, 2).cuda()).sum().backward()


def loaded_onto_the_gpu():
    file = io.BytesIO()
    torch.save(torch.tensor([1.0, float("nan")]), file)
    loaded = torch.load(io.BytesIO(file.getvalue()), map_location="cuda")  # @loaded_onto_the_gpu
    (nn.Parameter(gpu([1.0, 2.0])) * loaded).sum().backward()


def across_devices():
    root = nn.Parameter(gpu([[1.0, -1.0], [4.0, 9.0]])).sqrt()  # @across_devices
    moved = root.to("cuda:1")
    moved[:, 1].to("cuda:0", torch.float64).sum().backward()


main(globals())
