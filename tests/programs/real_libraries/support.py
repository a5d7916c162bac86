"""Shared by the healthy programs in this folder. Each runs the scenario that its first argument names.

A scenario checks its own result, and prints values that must be the same with and without nanwatch.
"""

import os
import sys

import torch

# Hugging Face's libraries read these on import. Left alone, from_pretrained downloads kernels.
os.environ.update(HF_HUB_OFFLINE="1", USE_HUB_KERNELS="0")

VOCABULARY = 32
PAD, BOS, EOS = 0, 1, 2
TOKENS = {"vocab_size": VOCABULARY, "pad_token_id": PAD, "bos_token_id": BOS, "eos_token_id": EOS}
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 32,
}


def say(*words):
    if os.environ.get("RANK", "0") == "0":
        print(*words)


def show(name, values):
    """Prints numbers, which must all be finite."""
    values = torch.as_tensor(values).detach().cpu()
    assert values.numel() and values.isfinite().all(), (name, values)
    say(name, *(f"{value:.6g}" for value in values.flatten().tolist()))


def weights(model):
    return torch.cat([parameter.detach().cpu().flatten() for parameter in model.parameters()])


def assert_trained(model, before):
    after = weights(model)
    assert not torch.equal(before, after)
    show("weights", after.double().norm())


def causal_model(family="llama", dtype=torch.float32, **options):
    # Imported here, since it takes seconds that the other libraries' programs need not spend.
    from transformers import AutoConfig, AutoModelForCausalLM

    config = AutoConfig.for_model(family, num_key_value_heads=1, **SIZES, **TOKENS, **options)
    return AutoModelForCausalLM.from_config(config, dtype=dtype).cuda()


def padded_text(lengths, side="right"):
    """What a tokenizer returns for texts of these lengths."""
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    if side == "left":
        mask = mask.flip(1)
    ids = torch.randint(EOS + 1, VOCABULARY, mask.shape).masked_fill(~mask, PAD)
    return {"input_ids": ids, "attention_mask": mask.long()}


def labelled_text(lengths):
    text = padded_text(lengths)
    return {**text, "labels": text["input_ids"].masked_fill(text["attention_mask"] == 0, -100)}


def on_gpu(batch):
    return {name: tensor.cuda() for name, tensor in batch.items()}


def fit(model, batch, steps=3):
    """Trains a Hugging Face model on one batch, and leaves it in evaluation mode."""
    before = weights(model)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-2)
    model.train()
    losses = []
    for _ in range(steps):
        loss = model(**batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    model.eval()
    show("losses", losses)
    assert losses[-1] < losses[0]
    assert_trained(model, before)


def perceptron(outputs=3):
    return torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.ReLU(), torch.nn.Linear(16, outputs))


def points(count):
    """A data set with three classes."""
    return torch.utils.data.TensorDataset(torch.randn(count, 8), torch.arange(count) % 3)


def main(scenarios):
    torch.manual_seed(0)
    scenarios[sys.argv[1]]()
    say("ok")
