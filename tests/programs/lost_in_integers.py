"""In the framework that the argument names, three NaNs: one is tested for, one compared, and one cast."""

import sys

import numpy

VALUES = numpy.array([1.0, -1.0], "float32")


def lose(log, sqrt, isnan, cast, array, to_host):
    print(to_host(isnan(log(array(VALUES)))))
    print(to_host(log(array(VALUES)) > 0))  # @compared
    print(to_host(cast(sqrt(array(VALUES)))))  # @cast


def in_cupy():
    import cupy

    lose(cupy.log, cupy.sqrt, cupy.isnan, lambda x: x.astype("uint8"), cupy.asarray, cupy.asnumpy)


def in_jax():
    import jax.numpy as jnp

    lose(jnp.log, jnp.sqrt, jnp.isnan, lambda x: x.astype("uint8"), jnp.asarray, numpy.asarray)


def in_tensorflow():
    import tensorflow as tf

    lose(tf.math.log, tf.sqrt, tf.math.is_nan, lambda x: tf.cast(x, "uint8"), tf.constant, numpy.asarray)


def in_paddle():
    import paddle

    lose(paddle.log, paddle.sqrt, paddle.isnan, lambda x: x.astype("int32"), paddle.to_tensor, numpy.asarray)


def in_mindspore():
    import mindspore
    from mindspore import ops

    mindspore.context.set_context(mode=mindspore.context.PYNATIVE_MODE, device_target="GPU")
    cast = ops.Cast()
    lose(
        ops.Log(),
        ops.Sqrt(),
        ops.IsNan(),
        lambda x: cast(x, mindspore.int32),
        mindspore.Tensor,
        lambda x: x.asnumpy(),
    )


globals()["in_" + sys.argv[1]]()
