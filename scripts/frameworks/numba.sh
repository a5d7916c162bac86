# Numba with NVIDIA's CUDA target and cuda.core, about 400 MB, with the CUDA toolkit that the build uses.
# shellcheck shell=bash disable=SC2154

source "$root/scripts/lib/cuda.sh"
need_toolkit
python=$(pip_environment numba numba.cuda numba-cuda==0.30.4 numba==0.68.1 cuda-bindings==13.5.1 cuda-core==1.3.1 \
  numpy==2.4.6)
set_defaults "$python" "CUDA_PATH=${nvcc%/bin/nvcc}"
echo "$python"
