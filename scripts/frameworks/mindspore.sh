# MindSpore 1.7, about 0.9 GB: the last release on PyPI whose kernels run on the simulated GPU.
# shellcheck shell=bash disable=SC2034,SC2154
source "$root/scripts/frameworks/lib/mindspore.sh"

base_python=$(python_3_9)
# MindSpore itself cannot be imported without CUDA 11's libraries.
python=$(pip_environment mindspore 'numpy, PIL.Image, scipy.stats, google.protobuf.message' \
  mindspore-gpu==1.7.0 numpy==1.23.5 pillow==9.5.0 protobuf==3.20.3)
"$python" -W ignore -m compileall -q -x _op_impl/tbe "$(site_packages_of "$python")/mindspore" >&2
pretend_toolkit "$python" 11.1
echo "$python"
