"""Faults of many kinds. With no argument it runs them all, for a mode that goes on after a finding."""

import sys

import numpy as np
import tensorflow as tf

SCENARIOS = {}
ZERO_LAST = [4.0, 1.0, 0.0]


def scenario(function):
    SCENARIOS[function.__name__] = function
    return function


# Host reads come first, since they only warn once a backward pass has run.


@scenario
def eager():
    x = tf.constant(ZERO_LAST)
    y = x / x  # @eager
    tf.reduce_sum(y).numpy()  # @eager_read


@scenario
def repeated_name():
    @tf.function
    def faulty(x):
        return tf.math.log(x - 2)  # @repeated_name

    @tf.function
    def innocent(x):
        return tf.math.log(x + 2)

    x = tf.constant(ZERO_LAST)
    first = faulty.get_concrete_function(x)
    innocent(x).numpy()
    first(x).numpy()  # @repeated_name_call


@scenario
def inlined():
    @tf.function
    def inner(x):
        return tf.math.log(x - 2)  # @inlined

    @tf.function
    def outer(x):
        return tf.math.log(x + 2) + inner(x)

    outer(tf.constant(ZERO_LAST)).numpy()


@scenario
def control_flow():
    @tf.function
    def walk(x):
        rows = tf.TensorArray(tf.float32, size=3)
        for i in tf.range(3):
            if i < 2:  # noqa: SIM108
                y = tf.math.log(x + 1)
            else:
                y = tf.math.log(x - 2)  # @control_flow
            rows = rows.write(i, y)
        return rows.stack()

    walk(tf.constant(ZERO_LAST)).numpy()


@scenario
def rewritten():
    @tf.function
    def total(a, b, c):
        return a + b + c  # @rewritten

    # Grappler makes one AddN of them, under a name of its own.
    total(*(tf.constant([value, 1.0]) for value in (1e38, 1.5e38, 2e38))).numpy()


@scenario
def folded():
    @tf.function
    def shifted(x):
        offset = tf.math.log(tf.constant([-1.0, 1.0, 2.0]))  # @folded
        return x + offset

    shifted(tf.constant(ZERO_LAST)).numpy()


@scenario
def asynchronous():
    large = tf.constant([3e38, 3e38, 1.0])
    tf.math.segment_sum(large, tf.constant([0, 0, 1])).numpy()  # @asynchronous


@scenario
def masked_row():
    scores = tf.where([[True, False], [False, False]], tf.ones([2, 2]), -np.inf)
    weights = tf.nn.softmax(scores)  # @masked_row
    tf.argmax(weights, axis=1).numpy()


@scenario
def session():
    with tf.Graph().as_default(), tf.compat.v1.Session() as running:
        x = tf.compat.v1.placeholder(tf.float32)
        y = tf.sqrt(x - 2)  # @session
        running.run(y, {x: ZERO_LAST})


@scenario
def eager_loss():
    weight = tf.Variable(ZERO_LAST)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.math.log(weight))  # @eager_loss
    tape.gradient(loss, weight)  # @eager_loss_gradient


@scenario
def graph_loss():
    weight = tf.Variable(ZERO_LAST)

    @tf.function
    def measure():
        return tf.reduce_sum(tf.math.log(weight))  # @graph_loss

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            loss = measure()
        return loss, tape.gradient(loss, weight)  # @graph_loss_gradient

    step()


def descend(weight, measure):
    with tf.GradientTape() as tape:
        loss = measure(weight)
    weight.assign_sub(0.1 * tape.gradient(loss, weight))  # @update


@scenario
def eager_gradient():
    def measure(weight):
        root = tf.sqrt(weight)  # @eager_gradient
        return tf.reduce_sum(root + tf.sqrt(weight + 1))

    descend(tf.Variable(ZERO_LAST), measure)


@scenario
def graph_gradient():
    def measure(weight):
        root = tf.sqrt(weight)  # @graph_gradient
        return tf.reduce_sum(root + tf.sqrt(weight + 1))

    tf.function(descend)(tf.Variable(ZERO_LAST), measure)


@scenario
def compiled_gradient():
    def measure(weight):
        root = tf.sqrt(weight)  # @compiled_gradient
        return tf.reduce_sum(root + tf.sqrt(weight + 1))

    tf.function(descend, jit_compile=True)(tf.Variable(ZERO_LAST), measure)


@scenario
def function_under_tape():
    @tf.function
    def measure(weight):
        root = tf.sqrt(weight)  # @function_under_tape
        return tf.reduce_sum(root + tf.sqrt(weight + 1))

    descend(tf.Variable(ZERO_LAST), measure)


@scenario
def own_gradient():
    @tf.custom_gradient
    def passing(x):
        def gradient(upstream):
            return upstream / x  # @own_gradient

        return tf.identity(x), gradient

    tf.function(descend)(tf.Variable(ZERO_LAST), lambda weight: tf.reduce_sum(passing(weight * 2)))


@scenario
def steps_in_a_loop():
    weight = tf.Variable([2.5])

    @tf.function
    def train():
        for _ in tf.range(5):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(weight + tf.stop_gradient(tf.math.log(weight)))  # @steps_in_a_loop
            weight.assign_sub(tape.gradient(loss, weight))
            total.assign_add(loss)

    total = tf.Variable(0.0)
    train()


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENARIOS:
        SCENARIOS[name]()
    print(tf.ones([2]).device)
