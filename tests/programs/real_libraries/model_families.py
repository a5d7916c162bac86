"""Usage: model_families.py SCENARIO FAMILY FAULT. A fault makes finite weights huge, after two good steps."""

import sys

import torch
from support import causal_model, labelled_text, main, on_gpu
from transformers import StaticCache

FAMILY, FAULT = sys.argv[2:]
OPTIONS = {
    "gemma2": {"head_dim": 8},
    "mixtral": {"num_local_experts": 2, "experts_implementation": "eager"},
    "opt": {"ffn_dim": 16, "word_embed_proj_dim": 16},
    "qwen3": {"head_dim": 8},
}


def spoil(model):
    matrices = [weight for weight in model.parameters() if weight.dim() > 1]
    for weight in {"none": [], "embedding": matrices[:1], "layer": matrices[-4:-1]}[FAULT]:
        weight.detach().copy_(weight.detach().sign() * 1e30)


def train():
    model = causal_model(FAMILY, **OPTIONS.get(FAMILY, {})).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    batch = on_gpu(labelled_text([6, 4]))
    for step in range(4):
        if step == 2:
            spoil(model)
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(loss.item())


@torch.no_grad()
def decode():
    """As a server does: one graph for a token, over a static cache."""
    model = causal_model(FAMILY, **OPTIONS.get(FAMILY, {})).eval()
    cache = StaticCache(model.config, max_cache_len=16)
    token = torch.tensor([[5]]).cuda()

    def next_token():
        token.copy_(model(token, past_key_values=cache).logits.argmax(-1))

    next_token()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        next_token()
    for step in range(8):
        if step == 5:
            spoil(model)
        graph.replay()
        print(token.item())


if __name__ == "__main__":
    main(globals())
