"""Healthy idioms that hold a NaN or an Inf on purpose. Usage: healthy.py SCENARIO..."""

import sys

import jax
import jax.numpy as jnp
import numpy as np

SIGNED = np.linspace(-1, 2, 12, dtype=np.float32).reshape(3, 4)
MISSING = np.where(SIGNED > 1.5, np.nan, SIGNED).astype(np.float32)


def mask_is_returned():
    return jax.jit(lambda x: jnp.where(x > 0, x, -jnp.inf))(SIGNED)


def masked_log_softmax():
    return jax.jit(lambda x: jax.nn.log_softmax(jnp.where(jnp.tri(3, 4, dtype=bool), x, -jnp.inf)))(SIGNED)


def nan_for_no_answer():
    return jax.jit(lambda x: jnp.where(x > 0, 1 / x, jnp.nan))(SIGNED)


def guard_in_eager_code():
    return jnp.where(SIGNED > 0, jnp.log(SIGNED), 0)


def missing_values():
    return jax.jit(lambda x: jnp.nanmean(x) + jnp.nanargmax(x) + jnp.nanmedian(x) + x)(MISSING)


def integers_where_nan_lay():
    jnp.log(SIGNED).block_until_ready()
    return jnp.full(SIGNED.shape, -1, jnp.int32) - 0


def history_in_the_state():
    @jax.jit
    def step(w, history, count):
        loss, gradient = jax.value_and_grad(lambda w: jnp.sin(w).sum())(w)
        return w - gradient, history.at[count].set(loss), count + 1

    state = SIGNED, jnp.full(8, jnp.nan), 0
    for _ in range(3):
        state = step(*state)
    return state[1]


def overflow_under_loss_scaling():
    @jax.jit
    def step(w, scale):
        gradient = (
            jax.grad(lambda w: (w.astype(jnp.float16) ** 2).astype(jnp.float32).sum() * scale)(w) / scale
        )
        fits = jnp.isfinite(gradient).all()
        return jnp.where(fits, w - 0.1 * gradient, w), jnp.where(fits, scale, scale / 16), abs(gradient).max()

    w, scale = SIGNED, np.float32(2**16)
    for _ in range(3):
        w, scale, largest = step(w, scale)
        float(largest)
    assert scale < 2**16
    return w


assert jax.default_backend() == "gpu"
for name in sys.argv[1:]:
    print(name, np.asarray(globals()[name]()).shape, flush=True)
