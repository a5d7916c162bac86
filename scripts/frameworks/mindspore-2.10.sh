# MindSpore 2.10, about 3 GB. It allocates on the simulated GPU, but its kernels do not run there.
# shellcheck shell=bash disable=SC2154
source "$root/scripts/frameworks/lib/mindspore.sh"

python=$(pip_environment mindspore-2.10 mindspore mindspore==2.10.0 numpy==1.26.4)
pretend_toolkit "$python" 11.6
echo "$python"
