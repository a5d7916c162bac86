# Paddle 3 for the CPU, about 1 GB. PyPI has no build of it for CUDA. With a later NumPy its GradScaler fails.
# The last two are for its compare_accuracy.
# shellcheck shell=bash

pip_environment paddle-3 paddle paddlepaddle==3.3.1 numpy==2.2.6 setuptools==65.5.0 openpyxl==3.1.5 xlsxwriter==3.3.7
