# JAX with Flax and Optax, about 1.5 GB. It compiles each kernel at run time, with the ptxas and the libdevice of
# NVIDIA's wheels.
# shellcheck shell=bash

# Otherwise it may ask the network whether it is on a TPU.
export TPU_SKIP_MDS_QUERY=1
python=$(pip_environment jax "jax, flax.linen, flax.nnx, optax" \
  jax==0.10.2 jax-cuda13-plugin==0.10.2 jax-cuda13-pjrt==0.10.2 flax==0.12.8 optax==0.2.9 \
  nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-runtime==13.0.96)
# With its platforms named, JAX fails if it finds no GPU. The check of versions wants cuFFT and cuSPARSE, unused here.
# Taking three quarters of the simulated GPU at the start would cost each run ten seconds.
set_defaults "$python" TPU_SKIP_MDS_QUERY=1 JAX_PLATFORMS=cuda,cpu JAX_SKIP_CUDA_CONSTRAINTS_CHECK=1 \
  XLA_PYTHON_CLIENT_PREALLOCATE=false

plugins=$(site_packages_of "$python")/jax_plugins
# write_plugin_file NAME: from the standard input, and at one stroke, since tests may be running.
write_plugin_file() { cat >"$plugins/$1.$$" && mv "$plugins/$1.$$" "$plugins/$1"; }

write_plugin_file tilings.txtpb <<<"config { block_m: 16 block_n: 16 block_k: 16 num_stages: 1 num_warps: 2 num_ctas: 1 }"
write_plugin_file no_device_node.py <<'END'
"""For a machine with none of NVIDIA's nodes in /dev, where the only GPU is the simulated one."""

import os


def initialize():
    from jax._src import hardware_utils

    if hardware_utils.has_visible_nvidia_gpu():
        return
    # Otherwise JAX takes the CPU in silence, without asking the driver.
    hardware_utils.has_visible_nvidia_gpu = lambda: True

    # The autotuner still runs, but does not compile and simulate thirty tilings of each matrix product.
    tilings = os.path.join(os.path.dirname(__file__), "tilings.txtpb")
    few = f"--xla_gpu_gemm_autotuner_override_file={tilings} --xla_gpu_fusion_autotune_top_k_configs=1"
    flags = os.environ.get("XLA_FLAGS", "").strip()
    if flags[:1] in ("", "-"):
        os.environ["XLA_FLAGS"] = f"{few} {flags}"
END
echo "$python"
