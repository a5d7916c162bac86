# Finds a CUDA 13 toolkit, or unpacks one from NVIDIA's wheels. Needs common.sh.
# shellcheck shell=bash disable=SC2154

wheel_toolkit=$cache/cuda-13.0

# Prints what the toolkit in this folder lacks, if anything.
toolkit_defect() {
  local toolkit=$1 header folder
  if [[ $("$toolkit/bin/nvcc" --version 2>/dev/null) != *"release 13."* ]]; then
    echo "nvcc 13"
    return
  fi
  for header in cupti.h cublas_v2.h cudnn.h nccl.h; do
    for folder in "$toolkit/include" "$toolkit/extras/CUPTI/include" /usr/include /usr/include/*-linux-gnu; do
      [[ -f $folder/$header ]] && continue 2
    done
    echo "$header"
    return
  done
}

install_wheel_toolkit() {
  local staging=$wheel_toolkit.partial package library
  say "Unpacking a CUDA toolkit from NVIDIA's wheels into $wheel_toolkit (a download of about 1 GB)"
  need_pip
  rm -rf "$staging" "$wheel_toolkit"
  pip_install --no-deps --no-cache-dir --target "$staging" --requirement "$root/scripts/requirements/cuda.txt"

  # The wheels have one tree for the toolkit and one for each other library, and no links for the linker.
  local toolkit=$staging/nvidia/cu13
  for package in cudnn nccl; do
    mv "$staging/nvidia/$package"/include/* "$toolkit/include/"
    mv "$staging/nvidia/$package"/lib/* "$toolkit/lib/"
  done
  for library in "$toolkit"/lib/*.so.*; do
    library=${library##*/}
    ln -sf "$library" "$toolkit/lib/${library%%.so.*}.so"
  done
  ln -s lib "$toolkit/lib64"
  mv "$toolkit" "$wheel_toolkit"
  rm -rf "$staging"
}

# Sets $nvcc.
need_toolkit() {
  local candidate toolkit defect
  for candidate in "${CUDA_HOME:+$CUDA_HOME/bin/nvcc}" "$(command -v nvcc)" /usr/local/cuda/bin/nvcc \
    "$wheel_toolkit/bin/nvcc"; do
    [[ -x $candidate ]] || continue
    nvcc=$(realpath "$candidate")
    toolkit=${nvcc%/bin/nvcc}
    defect=$(toolkit_defect "$toolkit")
    [[ -z $defect ]] && return 0
    say "Not using the CUDA toolkit in $toolkit: it has no $defect"
  done
  install_wheel_toolkit
  defect=$(toolkit_defect "$wheel_toolkit")
  [[ -z $defect ]] || die "the toolkit in $wheel_toolkit has no working $defect"
  nvcc=$wheel_toolkit/bin/nvcc
}
