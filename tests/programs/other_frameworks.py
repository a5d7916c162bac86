"""One NaN in each of the frameworks that only a real GPU can run."""

import sys


def in_cupy():
    import cupy

    roots = cupy.sqrt(cupy.asarray([4.0, -1.0]))  # @in_cupy
    print((roots * 2).get())


def in_jax():
    import jax.numpy as jnp

    roots = jnp.sqrt(jnp.asarray([4.0, -1.0]))  # @in_jax
    print(roots * 2)


globals()[sys.argv[1]]()
