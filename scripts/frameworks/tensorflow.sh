# TensorFlow and Keras, about 2.5 GB. It compiles some kernels at run time, with the ptxas of NVIDIA's wheel.
# shellcheck shell=bash

# Otherwise it may ask the network whether it is in Google's cloud.
export NO_GCE_CHECK=true
python=$(pip_environment tensorflow "tensorflow, keras" tensorflow==2.22.0 keras==3.16.0 numpy==2.4.6 \
  nvidia-cuda-nvcc-cu12==12.9.86)
set_defaults "$python" NO_GCE_CHECK=true
echo "$python"
