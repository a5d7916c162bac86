# JAX with Flax and Optax, about 1.5 GB. It compiles each kernel at run time, with the ptxas and the libdevice of
# NVIDIA's wheels.
# shellcheck shell=bash disable=SC2154

# Otherwise it may ask the network whether it is on a TPU.
export TPU_SKIP_MDS_QUERY=1
python=$(pip_environment jax "jax, flax.linen, flax.nnx, optax" \
  jax==0.10.2 jax-cuda13-plugin==0.10.2 jax-cuda13-pjrt==0.10.2 flax==0.12.8 optax==0.2.9 \
  nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-runtime==13.0.96)
# XLA's autotuner still runs, but on few candidates, and with less than its 8 MiB of guard bytes around each buffer.
# In full it takes the simulated GPU half a minute for each matrix product.
tilings=$cache/jax/tilings.txtpb
echo "config { block_m: 16 block_n: 16 block_k: 16 num_stages: 1 num_warps: 2 num_ctas: 1 }" >"$tilings.$$"
mv "$tilings.$$" "$tilings"
flags="--xla_gpu_gemm_autotuner_override_file=$tilings --xla_gpu_fusion_autotune_top_k_configs=1"
flags+=" --xla_gpu_redzone_padding_bytes=256"

# With its platforms named, JAX fails if it finds no GPU. The check of versions wants cuFFT and cuSPARSE, unused here.
# Taking three quarters of the simulated GPU at the start would cost each run ten seconds.
set_defaults "$python" TPU_SKIP_MDS_QUERY=1 JAX_PLATFORMS=cuda,cpu JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 \
  XLA_PYTHON_CLIENT_PREALLOCATE=false "XLA_FLAGS=$flags"

plugin=$(site_packages_of "$python")/jax_plugins/no_device_node.py
cat >"$plugin.$$" <<'END'
"""Unless /dev has one of NVIDIA's nodes, JAX takes the CPU in silence. This makes it ask the driver."""


def initialize():
    from jax._src import hardware_utils

    hardware_utils.has_visible_nvidia_gpu = lambda: True
END
mv "$plugin.$$" "$plugin"
echo "$python"
