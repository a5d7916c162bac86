"""Idioms that hold a NaN or an Inf on purpose, or take an unusual path through TensorFlow's runtime."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import tensorflow as tf

X = tf.constant([[1.0, 0.0, 3.0], [2.0, 5.0, 0.0]])


def masks(x):
    causal = tf.where(tf.linalg.band_part(tf.ones([2, 3]), -1, 0) > 0, 0.0, -np.inf)
    padded = tf.pad(x, [[0, 0], [0, 1]], constant_values=-np.inf)
    smallest = tf.reduce_min(tf.where(x > 0, x, np.inf))
    return causal, tf.nn.softmax(x + causal), tf.math.top_k(padded, 4).values, smallest, tf.fill([2], np.inf)


def masked_sums(x):
    return tf.reduce_logsumexp(tf.where(x > 3, x, -np.inf), axis=1)


def guards(x):
    return tf.where(x > 0, x / x, 0.0), tf.math.divide_no_nan(x, x), tf.math.xlogy(x, x)


def missing_values(x):
    data = x + tf.constant(np.array([1.0, np.nan, 2.0], np.float32))
    return data, tf.reduce_mean(tf.boolean_mask(data, ~tf.math.is_nan(data)))


def through_python(x):
    return tf.py_function(lambda inner: inner * 2, [x], tf.float32) + tf.numpy_function(
        np.abs, [x], tf.float32
    )


def failing_operator():
    try:
        tf.matmul(X, X)
    except tf.errors.InvalidArgumentError:
        return X + 1
    raise AssertionError


def saved_model():
    module = tf.Module()
    module.scale = tf.Variable(2.0)
    module.run = tf.function(lambda x: x * module.scale, input_signature=[tf.TensorSpec([2, 3])])
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder)
        loaded = tf.saved_model.load(folder)
    return loaded.run(X)


def recurrent_training():
    table, weight = tf.Variable(tf.ones([4, 3])), tf.Variable(tf.eye(3))
    best, ratio = tf.Variable(np.inf), tf.Variable(0.0)

    @tf.function
    def step(tokens):
        with tf.GradientTape() as tape:
            states = tf.scan(
                lambda state, row: tf.tanh(tf.linalg.matvec(weight, state) + row), tf.gather(table, tokens)
            )
            loss = tf.reduce_mean(tf.square(states))
        of_table, of_weight = tape.gradient(loss, [table, weight])
        table.scatter_sub(of_table)
        weight.assign_sub(of_weight)
        best.assign(tf.minimum(best, loss))
        # A metric with nothing to count is no weight.
        ratio.assign((loss - loss) / (loss - loss))
        return loss

    return [step(tokens) for tokens in tf.data.Dataset.range(6).map(lambda n: n % 4).batch(3)]


results = [
    run(X)
    for idiom in (masks, masked_sums, guards, missing_values, through_python)
    for run in (idiom, tf.function(idiom))
]
with ThreadPoolExecutor(2) as pool:
    results += pool.map(tf.function(guards), [X] * 4)
results += [failing_operator(), saved_model(), recurrent_training()]
print(*(result.numpy().tobytes().hex() for result in tf.nest.flatten(results)))
print(results[0][1].device)
