"""Trains a small Keras model for six steps. Arguments: eager | graph | default, then any of the following.

fault         takes the logarithm of zero in step 3
bad_gradient  differentiates a square root at zero from step 3 on
bad_variance  overflows the variance that batch normalisation keeps, in step 3
scaled        trains in half precision, from a loss scale that is far too high
low_scale     scales the loss by 4 to begin with
"""

import sys

import keras
import numpy as np
from keras import layers, ops

words = set(sys.argv[1:])
keras.utils.set_random_seed(0)
if "scaled" in words:
    keras.mixed_precision.set_global_policy("mixed_float16")


class Gate(layers.Layer):
    def call(self, x, level):
        if "bad_gradient" in words:
            return ops.sqrt(ops.square(x) * level)  # @bad_gradient
        if "bad_variance" in words:
            return x * (1 + (1 - level) * 1e25)
        return x + ops.log(level)  # @fault


features, level = keras.Input((4,)), keras.Input((1,))
hidden = Gate()(layers.Dense(8, "tanh")(features), level)
if "bad_variance" in words:
    hidden = layers.BatchNormalization()(hidden)
model = keras.Model([features, level], layers.Dense(1)(hidden))
optimizer = keras.optimizers.SGD(0.01) if words & {"scaled", "low_scale"} else keras.optimizers.Adam()
if words & {"scaled", "low_scale"}:
    optimizer = keras.optimizers.LossScaleOptimizer(
        optimizer, initial_scale=4.0 if "low_scale" in words else 2.0**18
    )
modes = {"eager": {"run_eagerly": True, "jit_compile": False}, "graph": {"jit_compile": False}, "default": {}}
model.compile(optimizer, "mse", **modes[sys.argv[1]])

random = np.random.default_rng(0)
x, y, levels = random.normal(size=(24, 4)), random.normal(size=(24, 1)), np.ones((24, 1))
if words & {"fault", "bad_gradient", "bad_variance"}:
    levels[12:] = 0
history = model.fit([x, levels], y, batch_size=4, shuffle=False, verbose=0).history  # @fit
print("loss", history["loss"][0].hex(), "updates", int(optimizer.iterations), "compiled", model.jit_compile)
print(model.weights[0].value.device)
