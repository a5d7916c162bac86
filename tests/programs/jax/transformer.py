"""A small Flax transformer under Optax's AdamW, for three steps. With `faulty`, step 2 has no real token."""

import functools
import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.training.train_state import TrainState

WIDTH, LENGTH, WORDS = 16, 8, 32


class Block(nn.Module):
    @nn.compact
    def __call__(self, x, mask):
        x = x + nn.MultiHeadDotProductAttention(2, dtype=jnp.bfloat16)(nn.LayerNorm()(x), mask=mask)
        hidden = nn.gelu(nn.Dense(2 * WIDTH)(nn.LayerNorm()(x)))
        return x + nn.Dense(WIDTH)(nn.Dropout(0.1, deterministic=False)(hidden))


class Pool(nn.Module):
    def __call__(self, x, is_real):
        total = (x * is_real[..., None]).sum(1)
        return total / is_real.sum(1, keepdims=True)  # @pool


class Model(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(WORDS, WIDTH)(tokens)
        for _ in range(2):
            x = Block()(x, nn.make_causal_mask(tokens))
        return nn.Dense(4)(Pool()(x, (tokens > 0).astype(x.dtype)))


@functools.partial(jax.jit, donate_argnums=0)
def train_step(state, tokens, labels):
    def loss_of(params):
        key = jax.random.fold_in(jax.random.key(0), state.step)
        logits = state.apply_fn({"params": params}, tokens, rngs={"dropout": key})
        loss = optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()
        return loss, (logits.argmax(-1) == labels).mean()

    (loss, accuracy), gradients = jax.value_and_grad(loss_of, has_aux=True)(state.params)
    return state.apply_gradients(grads=gradients), loss, accuracy


assert jax.default_backend() == "gpu"
random = np.random.default_rng(0)
shapes = jax.eval_shape(Model().init, jax.random.key(0), np.ones((2, LENGTH), np.int32))["params"]
params = jax.tree.map(lambda each: (random.normal(size=each.shape) * 0.3).astype(each.dtype), shapes)
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-2))
state = jax.jit(lambda params: TrainState.create(apply_fn=Model().apply, params=params, tx=optimizer))(params)
for number in range(3):
    tokens = random.integers(1, WORDS, (2, LENGTH), np.int32)
    if number == 2 and "faulty" in sys.argv:
        tokens[1] = 0
    state, loss, accuracy = train_step(state, tokens, tokens[:, 0] % 4)
    print(number, float(loss), float(accuracy))
