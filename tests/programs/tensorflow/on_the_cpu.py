"""A dataset makes a NaN on the CPU, in its third element. The GPU would only be told that one has arrived."""

import tensorflow as tf


def prepare(number):
    return tf.sqrt(1.5 - tf.cast(number, tf.float32))  # @prepare


for element in tf.data.Dataset.range(4).map(prepare):
    print(element.device, element.numpy(), flush=True)
