"""Seconds for a step of a model with random weights and data.

Usage: models.py resnet|gpt2 eager|compiled|anomaly STEPS [miniature]: mixed-precision training
       models.py decoder graphed STEPS [miniature]: one token of a batch, replayed from a CUDA graph
       models.py resnet|gpt2 untimed STEPS: only makes the steps, for nanwatch to count
       models.py isfinite BYTES
A step is measured once for each line that it reads, so that several processes can take turns.
"""

import contextlib
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn

MINIATURE = sys.argv[-1] == "miniature"
WARM_UP = 1 if MINIATURE else 3


def normed(inputs: int, outputs: int, size: int, stride: int = 1) -> list[Any]:
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *normed(inputs, width, 1),
            nn.ReLU(True),
            *normed(width, width, 3, stride),
            nn.ReLU(True),
            *normed(width, 4 * width, 1),
        )
        self.shortcut = nn.Sequential(*(normed(inputs, 4 * width, 1, stride) if inputs != 4 * width else []))

    def forward(self, x: Any) -> Any:
        return F.relu(self.body(x) + self.shortcut(x), inplace=True)


def resnet() -> tuple[Any, Any, Any]:
    base, depths, batch, side = (4, [1, 1], 2, 16) if MINIATURE else (64, [3, 4, 6, 3], 128, 224)
    layers, inputs = [*normed(3, base, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], base
    for stage, depth in enumerate(depths):
        for block in range(depth):
            layers.append(Bottleneck(inputs, base << stage, 2 if stage and not block else 1))
            inputs = 4 * base << stage
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000))
    return model, torch.randn(batch, 3, side, side), torch.randint(1000, (batch,))


class Gpt2(nn.Module):  # type: ignore[misc]
    def __init__(self, words: int, length: int, width: int, depth: int) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(words, width), nn.Parameter(torch.zeros(length, width))
        nn.init.normal_(self.words.weight, std=0.02)
        layer = nn.TransformerEncoderLayer(
            width, max(1, width // 64), 4 * width, 0.0, "gelu", batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(layer, depth, nn.LayerNorm(width), enable_nested_tensor=False)
        self.register_buffer("mask", nn.Transformer.generate_square_subsequent_mask(length))

    def forward(self, tokens: Any) -> Any:
        hidden = self.layers(self.words(tokens) + self.places, self.mask, is_causal=True)
        return F.linear(hidden, self.words.weight).flatten(0, 1)


def gpt2() -> tuple[Any, Any, Any]:
    words, length, width, depth, batch = (32, 4, 16, 1, 2) if MINIATURE else (50304, 1024, 768, 12, 8)
    tokens = torch.randint(words, (batch, length))
    return Gpt2(words, length, width, depth), tokens, tokens.roll(-1, 1).flatten()


class DecoderLayer(nn.Module):  # type: ignore[misc]
    """Llama's, with a static cache and without the rotation of queries and keys."""

    def __init__(self, width: int, head: int, batch: int, length: int) -> None:
        super().__init__()
        self.head, self.widths = head, [width, width // 4, width // 4]
        self.norms = nn.ModuleList(nn.RMSNorm(width, 1e-5) for _ in range(2))
        self.qkv, self.out = nn.Linear(width, sum(self.widths), False), nn.Linear(width, width, False)
        self.up, self.down = nn.Linear(width, 8 * width, False), nn.Linear(4 * width, width, False)
        for name in ("keys", "values"):
            self.register_buffer(name, torch.zeros(batch, width // 4 // head, length, head))

    def forward(self, x: Any, position: Any, visible: Any) -> Any:
        parts = self.qkv(self.norms[0](x)).split(self.widths, -1)
        query, key, value = (part.view(len(x), self.keys.shape[1], -1, self.head) for part in parts)
        self.keys.index_copy_(2, position, key)
        self.values.index_copy_(2, position, value)
        x = x + self.out(F.scaled_dot_product_attention(query, self.keys, self.values, visible).flatten(1))
        gate, up = self.up(self.norms[1](x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


def decoding_step() -> Callable[[], None]:
    """In the shape of Llama 3.2 1B."""
    words, length, width, head, depth, batch = (
        (32, 8, 16, 4, 1, 2) if MINIATURE else (128256, 1024, 2048, 64, 16, 8)
    )
    torch.set_default_dtype(torch.float32 if MINIATURE else torch.bfloat16)
    torch.set_grad_enabled(False)
    with torch.device("cuda"):
        table, norm = nn.Embedding(words, width), nn.RMSNorm(width, 1e-5)
        layers = [DecoderLayer(width, head, batch, length) for _ in range(depth)]
        tokens, position, places = torch.randint(words, (batch,)), torch.tensor([0]), torch.arange(length)

    def decode() -> Any:
        x, visible = table(tokens), (places <= position)[None]
        for layer in layers:
            x = layer(x, position, visible)
        return F.linear(norm(x), table.weight)

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with nn.attention.sdpa_kernel(attention_backends()):
        with torch.cuda.stream(stream):
            decode()
        with torch.cuda.graph(graph):
            logits = decode()

    # The graph holds only addresses, so `decode` must keep the tensors alive.
    def step(_: object = decode) -> None:
        graph.replay()
        tokens.copy_(logits.argmax(-1))
        position.add_(1).remainder_(length)
        tokens.tolist()  # a server sends each token on

    return step


def attention_backends() -> list[Any]:
    backends = nn.attention.SDPBackend
    # The simulated GPU runs no fused attention.
    return [*([] if MINIATURE else [backends.FLASH_ATTENTION, backends.EFFICIENT_ATTENTION]), backends.MATH]


def seconds_each(work: Callable[[], object], times: int) -> float:
    for _ in range(WARM_UP):
        work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(times):
        work()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / times


def training_step(name: str, way: str) -> Callable[[], None]:
    model, batch, labels = (part.cuda() for part in {"resnet": resnet, "gpt2": gpt2}[name]())
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    forward = torch.compile(model) if way == "compiled" else model

    def step() -> None:
        with torch.autograd.detect_anomaly() if way == "anomaly" else contextlib.nullcontext():
            optimizer.zero_grad()
            with torch.autocast("cuda", torch.bfloat16), nn.attention.sdpa_kernel(attention_backends()):
                loss = F.cross_entropy(forward(batch), labels)
            loss.backward()
            optimizer.step()

    return step


def isfinite_bandwidth(size: int, dtype: Any) -> float:
    data = torch.ones(size // dtype.itemsize, dtype=dtype, device="cuda")
    return size / seconds_each(lambda: torch.isfinite(data).all(), WARM_UP) / 1e9


if sys.argv[1] == "isfinite":
    print(
        *(
            isfinite_bandwidth(int(sys.argv[2]), dtype)
            for dtype in (torch.float64, torch.float32, torch.float16, torch.bfloat16)
        )
    )
elif sys.argv[2] == "untimed":
    step = training_step(sys.argv[1], "eager")
    for _ in range(int(sys.argv[3])):
        step()
else:
    step = decoding_step() if sys.argv[1] == "decoder" else training_step(sys.argv[1], sys.argv[2])
    for _turn in sys.stdin:
        seconds = seconds_each(step, int(sys.argv[3]))
        torch.cuda.empty_cache()  # for the process whose turn is next
        print(seconds, flush=True)
