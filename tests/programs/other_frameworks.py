"""A little arithmetic in CuPy or JAX. Usage: other_frameworks.py in_cupy|in_jax healthy|faulty"""

import sys

import numpy

# One of the faulty values has no square root.
VALUES = numpy.array([[1, -4 if sys.argv[2] == "faulty" else 4], [9, 16]], numpy.float32)


def in_cupy():
    import cupy

    roots = cupy.sqrt(cupy.asarray(VALUES))  # @in_cupy
    return (roots * 2).get()


def in_jax():
    import jax
    import jax.numpy as jnp

    assert jax.default_backend() == "gpu"
    roots = jnp.sqrt(jnp.asarray(VALUES))  # @in_jax
    return numpy.asarray(roots * 2)


print(globals()[sys.argv[1]]().round(3).tolist())
