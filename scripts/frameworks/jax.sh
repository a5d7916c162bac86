# JAX, about 1.1 GB.
# shellcheck shell=bash

# Otherwise it may ask the network whether it is on a TPU.
export TPU_SKIP_MDS_QUERY=1
python=$(pip_environment jax jax jax==0.10.2 jax-cuda13-plugin==0.10.2 jax-cuda13-pjrt==0.10.2)
set_defaults "$python" TPU_SKIP_MDS_QUERY=1
echo "$python"
