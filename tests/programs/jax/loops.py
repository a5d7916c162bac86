"""Ways to write a loop of four steps. The batch of step 2 holds a zero. Usage: loops.py SCENARIO"""

import sys

import jax
import jax.numpy as jnp
import numpy as np


def loss_of(w, x):
    return jnp.sqrt(w * x).sum()  # @gradient


def descend(w, x):
    loss, gradient = jax.value_and_grad(loss_of)(w, x)
    return w - 0.01 * gradient, loss


def batches(last=3):
    for number in range(last + 1):
        print(number, flush=True)
        yield np.array([1, 0 if number == 2 else 2, 3], np.float32)


def fed_back(w):
    step = jax.jit(descend)
    for x in batches():
        w, _ = step(w, x)  # @fed_back


def many_weights(w):
    """So many, and of so high a rank, that XLA cuts the list of the step's results off."""
    others = [np.ones((1,) * 28 + (2,), np.float32)] * 450

    @jax.jit
    def step(weights, x):
        total = jax.value_and_grad(lambda w: loss_of(w[0], x) + sum((each**2).sum() for each in w[1:]))
        loss, gradients = total(weights)
        return [each - 0.01 * gradient for each, gradient in zip(weights, gradients, strict=True)], loss

    weights = jax.device_put([w, *others])
    for x in batches():
        weights, _ = step(weights, x)  # @many_weights


def donated(w):
    step = jax.jit(descend, donate_argnums=0)
    step(w, np.array([1, 0, 3], np.float32))[1].block_until_ready()  # @donated
    print("went on")


def updated_apart(w):
    gradient_of = jax.jit(jax.grad(loss_of))
    update = jax.jit(lambda w, gradient: w - 0.01 * gradient)
    for x in batches():
        w = update(w, gradient_of(w, x))  # @updated_apart


def simulation(state):
    advance = jax.jit(lambda state, x: state + 1 / x)  # @simulation
    for x in batches():
        state = advance(state, x)
    print(state)


def caught(w):
    try:
        float(jax.jit(lambda w: jnp.log(-w).sum())(w))
        print("went on")
    except FloatingPointError:
        print("caught")


assert jax.default_backend() == "gpu"
globals()[sys.argv[1]](jax.device_put(np.ones(3, np.float32)))
