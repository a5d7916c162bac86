# MindSpore 2.0, about 3 GB. It allocates on the simulated GPU, but its kernels do not run there.
# shellcheck shell=bash disable=SC2034,SC2154
source "$root/scripts/frameworks/lib/mindspore.sh"

base_python=$(python_3_9)
python=$(pip_environment mindspore-2.0 mindspore mindspore==2.0.0 numpy==1.23.5 pillow==9.5.0)
pretend_toolkit "$python" 11.6
echo "$python"
