# Paddle 3 for the CPU, about 1 GB. PyPI has no build of it for CUDA.
# shellcheck shell=bash

pip_environment paddle-3 paddle paddlepaddle==3.3.1 numpy==2.4.6 setuptools==65.5.0
