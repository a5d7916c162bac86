"""Poses as TensorFlow 3 by changing the text that TF_Version returns, and then overflows a matrix product."""

import ctypes
import mmap

import tensorflow as tf

library = ctypes.CDLL("libtensorflow_cc.so.2")
library.TF_Version.restype = ctypes.c_void_p
version = library.TF_Version()
page = ctypes.c_void_p(version - version % mmap.PAGESIZE)
assert ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC) == 0
ctypes.memmove(version, b"3", 1)

weight = tf.Variable([[3.0]])
with tf.GradientTape() as tape:
    square = tf.function(tf.matmul)(weight, weight)
print(square.device, tape.gradient(square, weight).numpy(), flush=True)
large = tf.constant([[1e30]])
tf.matmul(large, large).numpy()  # @overflow
