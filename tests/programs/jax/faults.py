"""One fault for each scenario, at the line that bears its tag. Usage: faults.py SCENARIO..."""

import functools
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

POSITIVE = np.linspace(0.5, 2, 12, dtype=np.float32).reshape(3, 4)


def with_one(value, array=POSITIVE):
    changed = array.copy()
    changed.flat[6] = value
    return changed


def eager_again():
    np.asarray(jnp.log(POSITIVE))
    return jnp.log(with_one(-1))  # @eager_again


def eager_expanded():
    np.asarray(jnp.asarray(POSITIVE) ** -2)
    return jnp.asarray(with_one(0)) ** -2  # @eager_expanded


@jax.jit
def four_ways(a, b, c, d):
    logarithm = jnp.log(a)  # @log_in_fusion
    root = jnp.sqrt(b)  # @sqrt_in_fusion
    ratio = logarithm / c  # @div_in_fusion
    power = jnp.exp(d)  # @exp_in_fusion
    return ratio + root * power


def long_fusion():
    """XLA cuts the text of its body off, well before the fault."""

    @jax.jit
    def stir(x):
        with jax.named_scope("long" * 500):
            for turn in range(40):
                x = x * 0.99 + turn / 1000
        return jnp.sqrt(x) + 1  # @long_fusion

    return stir(with_one(-100))


def log_in_fusion():
    return four_ways(with_one(-1), POSITIVE, POSITIVE, POSITIVE)


def sqrt_in_fusion():
    return four_ways(POSITIVE, with_one(-1), POSITIVE, POSITIVE)


def div_in_fusion():
    return four_ways(POSITIVE, POSITIVE, with_one(0), POSITIVE)


def exp_in_fusion():
    return four_ways(POSITIVE, POSITIVE, POSITIVE, with_one(100))


def beside_a_guard():
    @jax.jit
    def f(x, y):
        guarded = jnp.where(x > 0, jnp.log(x), 0)
        return guarded + jnp.sqrt(y)  # @beside_a_guard

    return f(with_one(-1), with_one(-1))


def same_operator_twice():
    @jax.jit
    def f(x, y):
        first = x**-2
        second = y**-2  # @same_operator_twice
        return first + second

    return f(POSITIVE, with_one(0))


def divided_by_a_root():
    @jax.jit
    def f(x, y):
        root = jnp.sqrt(y)
        return x / root  # @divided_by_a_root

    return f(POSITIVE, with_one(0))


def in_place():
    @functools.partial(jax.jit, donate_argnums=0)
    def f(table, rows):
        return table.at[jnp.array([0, 2, 2])].add(jnp.log(rows))  # @in_place

    return f(jnp.asarray(POSITIVE), with_one(-1))


def in_a_loop():
    def body(carry, row):
        carry = carry + jnp.sqrt(row)  # @in_a_loop
        return carry, carry * 2

    return jax.jit(lambda rows: lax.scan(body, rows[0], rows)[1])(with_one(-1))


def gradient_of_a_guard():
    def loss(x):
        logarithm = jnp.log(x)  # @gradient_of_a_guard
        return jnp.where(x > 0, logarithm, 0).sum()

    return jax.jit(jax.grad(loss))(with_one(0))


def gradient_in_eager_code():
    def loss(x):
        shifted = jnp.log(x + 1)
        logarithm = jnp.log(x)  # @gradient_in_eager_code
        return jnp.where(x > 0, logarithm + jnp.log(shifted + 1), 0).sum()

    return jax.grad(loss)(with_one(0))


def gradient_of_a_norm():
    def loss(x):
        centred = x - x[0]
        return jnp.linalg.norm(centred, axis=1).mean()  # @gradient_of_a_norm

    return jax.jit(jax.grad(loss))(POSITIVE)


def fully_masked():
    @jax.jit
    def f(x, keep):
        scores = jnp.where(keep, x, -jnp.inf)
        return jax.nn.softmax(scores)  # @fully_masked

    return f(POSITIVE, POSITIVE > 1.2)


def label_out_of_range():
    @jax.jit
    def f(x, labels):
        logp = jax.nn.log_softmax(x)
        return jnp.take_along_axis(logp, labels, 1).sum()  # @label_out_of_range

    return f(POSITIVE, np.array([[0], [9], [1]]))


def half_overflows():
    @jax.jit
    def f(x):
        large = jnp.sqrt(x) * 1e5
        return large.astype(jnp.float16)  # @half_overflows

    return f(POSITIVE)


def decided():
    return jax.jit(lambda x: jnp.sqrt(x).argmax(1))(with_one(-1))  # @decided


def missing_value():
    x = jax.device_put(with_one(np.nan))  # @missing_value
    return jax.jit(jax.value_and_grad(lambda w, x: jnp.sin(w * x).sum()))(POSITIVE, x)[0]


def long_sort():
    values = np.linspace(0.5, 2, 3000, dtype=np.float32)
    return jax.jit(lambda x: jnp.sort(jnp.log(x)))(with_one(-1, values))  # @long_sort


def library_product():
    def f(x):
        return x @ x.T  # @library_product

    return jax.jit(f, compiler_options={"xla_gpu_enable_triton_gemm": False})(
        np.full((32, 64), 1e30, np.float32)
    )


def top_k_kernel():
    values = np.linspace(0.5, 2, 2048, dtype=np.float32)[None]
    return jax.jit(lambda x: lax.top_k(jnp.log(x), 2)[1])(with_one(-1, values))  # @top_k_kernel


def radix_sort():
    values = np.linspace(0.5, 2, 40000, dtype=np.float32)
    return jax.jit(lambda x: jnp.sort(jnp.log(x))[:4] + 1)(with_one(-1, values))  # @radix_sort


def pallas_kernel():
    from jax.experimental import pallas  # noqa: PLC0415
    from jax.experimental.pallas import triton  # noqa: PLC0415

    def kernel(x, out):
        out[...] = jnp.log(x[...])

    x = with_one(-1, np.ones(16, np.float32))
    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return pallas.pallas_call(kernel, shape, compiler_params=triton.CompilerParams())(x)  # @pallas_kernel


def two_devices():
    mesh = jax.sharding.Mesh(jax.devices()[:2], ["rows"])
    rows = jax.NamedSharding(mesh, jax.P("rows"))
    x = jax.device_put(with_one(-1, np.ones((2, 4), np.float32)), rows)
    roots = jax.jit(lambda x: jnp.sqrt(x) + 1)  # @two_devices
    return roots(x)  # @two_devices_call


assert jax.default_backend() == "gpu"
for name in sys.argv[1:]:
    print(name, np.asarray(globals()[name]()).shape, flush=True)  # @read
