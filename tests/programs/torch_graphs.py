"""CUDA graphs that are replayed many times before anything goes wrong. See test_pytorch_graphs.py."""

import math

import torch
from scenario import gpu, main


def captured(work, pool=None):
    """The graph, and what the work returned. It has run once before, as PyTorch asks."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool):
        result = work()
    return graph, result


def training(fault="", when="6"):
    """The host runs ahead of the replays, and never waits until the end."""
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Tanh(), torch.nn.Linear(8, 4)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    batch, shift, hidden = torch.ones(2, 4).cuda(), gpu(2.0), gpu([True, False, False, False])

    def step():
        optimizer.zero_grad()
        weights = model(batch).masked_fill(hidden, -math.inf).softmax(1)
        logs = (weights + shift).log()  # @forward
        roots = (weights * (shift - 1)).add(shift - 1).abs().sqrt()  # @backward
        (logs * 2 + roots).mean().backward()
        optimizer.step()

    graph, _ = captured(step)
    for replay in range(10):
        is_due = replay == int(when)
        values = torch.full((2, 4), math.nan if is_due and fault == "upload" else 1.0).pin_memory()
        batch.copy_(values, non_blocking=True)  # @upload
        if is_due and fault in ("forward", "backward"):
            shift.fill_(-2.0 if fault == "forward" else 1.0)
        graph.replay()
    torch.cuda.synchronize()


def decoding(fault="", length="128"):
    """The mask changes at each replay, and a row of the cache is written."""
    length = int(length)
    cache, places = torch.zeros(length, 16, device="cuda"), torch.arange(length).cuda()
    weight, token, position = torch.rand(16, 16).cuda(), torch.ones(1, 16).cuda(), gpu([0])

    def decode():
        key = token.sqrt()  # @key
        cache.index_copy_(0, position, key)
        scores = (cache[:96] @ weight[0]).masked_fill(places[:96] > position, -math.inf)
        return (scores.softmax(0) @ cache[:96]) @ weight

    graph, logits = captured(decode)
    for replay in range(10):
        if replay == 7 and fault == "key":
            token.neg_()
        if replay == 7 and fault == "weight":
            weight[3].neg_().sqrt_()  # @weight
        graph.replay()
        print(logits.argmax().item() >= 0, flush=True)
        position += 1


def chained(fault):
    """Two graphs share a pool, and the second reads what the first has left."""
    values, pool = torch.ones(8).cuda(), torch.cuda.graph_pool_handle()
    first, middle = captured(lambda: (values * 2).log() + 1, pool)  # @first
    second, result = captured(lambda: (middle.fill_(1) if fault == "mended" else middle) * 3, pool)
    for replay in range(8):
        if replay == 5:
            values.neg_()
        first.replay()
        second.replay()
        print(result.sum().item(), flush=True)


def only_decides():
    """No output of the graph is a float, so none of its scans has news."""
    scores = torch.ones(4).cuda()
    graph, choice = captured(lambda: (scores.argmax(), torch.ones(1, device="cuda"))[0])
    for replay in range(6):
        scores.copy_(torch.tensor([1, 2, math.nan if replay == 4 else 3, 0]))  # @scores
        graph.replay()
        print(choice.item(), flush=True)


def destroyed_while_running():
    values = torch.ones(8).cuda()
    graph, roots = captured(lambda: values.sqrt() * 2)  # @destroyed
    graph.replay()
    values.neg_()
    graph.replay()
    del graph
    print(roots.sum().item())


def many(graphs, kernels):
    values, pool = torch.ones(8).cuda(), torch.cuda.graph_pool_handle()
    kept = []
    for _ in range(int(graphs)):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(torch.cuda.Stream()):
            graph.capture_begin(pool=pool)
            result = values
            for _ in range(int(kernels) - 1):
                result = result * 1
            kept.append((graph, result.sqrt()))  # @last
            graph.capture_end()
    values.neg_()
    kept[-1][0].replay()
    print(kept[-1][1].sum().item())


def integers(where):
    """The allocator hands out again a block that held floats."""
    x = torch.ones(4).cuda()

    def work():
        floats = x * 2
        if where == "reused":
            del floats
            return torch.full([4], -1, device="cuda").add_(0)
        return floats.view(torch.int32).add_(1)

    captured(work)[0].replay()
    torch.cuda.synchronize()


main(globals(), takes_arguments=True)
