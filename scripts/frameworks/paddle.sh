# Paddle 2.6 for CUDA, about 3 GB. Its kernels have no PTX, so under --simulate it computes on the CPU.
# shellcheck shell=bash

pip_environment paddle paddle paddlepaddle-gpu==2.6.2 numpy==1.26.4 setuptools==65.5.0
