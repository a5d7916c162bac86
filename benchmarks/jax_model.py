"""Seconds for a mixed-precision training step of GPT-2 small in JAX, with random weights and data.

Usage: jax_model.py STEPS [miniature]. It measures once for each line that it reads, as models.py does.
"""

import sys
import time
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

MINIATURE = sys.argv[-1] == "miniature"
WORDS, LENGTH, WIDTH, HEADS, DEPTH, BATCH = (
    (32, 4, 16, 1, 1, 2) if MINIATURE else (50304, 1024, 768, 12, 12, 8)
)
HALF = jnp.float32 if MINIATURE else jnp.bfloat16
OPTIMIZER = optax.adamw(1e-4)


def random_weights(random: Any) -> Any:
    def matrix(rows: int, columns: int) -> Any:
        return jnp.asarray(0.02 * random.standard_normal((rows, columns), np.float32))

    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    layers = [[matrix(*shape) for shape in shapes] for _ in range(DEPTH)]
    return matrix(WORDS, WIDTH), matrix(LENGTH, WIDTH), layers


def linear(x: Any, weight: Any) -> Any:
    return x.astype(HALF) @ weight.astype(HALF)


def loss_of(weights: Any, tokens: Any) -> Any:
    words, places, layers = weights
    x = words[tokens] + places
    for qkv, out, up, down in layers:
        parts = linear(jax.nn.standardize(x), qkv).reshape(BATCH, LENGTH, 3 * HEADS, -1)
        x += linear(
            jax.nn.dot_product_attention(*jnp.split(parts, 3, 2), is_causal=True).reshape(x.shape), out
        )
        x += linear(jax.nn.gelu(linear(jax.nn.standardize(x), up)), down)
    logits = linear(jax.nn.standardize(x), words.T).astype(jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, jnp.roll(tokens, -1, 1)).mean()


def train(weights: Any, state: Any, tokens: Any) -> Any:
    loss, gradients = jax.value_and_grad(loss_of)(weights, tokens)
    updates, state = OPTIMIZER.update(gradients, state, weights)
    return optax.apply_updates(weights, updates), state, loss


def main() -> None:
    random = np.random.default_rng(0)
    weights, tokens = random_weights(random), jnp.asarray(random.integers(WORDS, size=(BATCH, LENGTH)))
    state = OPTIMIZER.init(weights)
    step = partial(jax.jit(train, donate_argnums=(0, 1)), tokens=tokens)
    steps = int(sys.argv[1])
    for _ in sys.stdin:
        for count in (1, steps):  # the first warms up
            start = time.perf_counter()
            for _ in range(count):
                weights, state, loss = step(weights, state)
            jax.block_until_ready((weights, loss))
        print((time.perf_counter() - start) / steps, flush=True)


main()
