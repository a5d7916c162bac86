# What MindSpore's environments share.
# shellcheck shell=bash disable=SC2154

# The older releases have wheels for no newer Python.
python_3_9() {
  local option candidate
  for option in --found-only ""; do
    for candidate in $("$root/scripts/python-versions" $option 2>/dev/null); do
      [[ $("$candidate" --version) == "Python 3.9."* ]] && echo "$candidate" && return
    done
  done
  die "MindSpore needs Python 3.9, or micromamba on PATH to make one"
}

# pretend_toolkit PYTHON VERSION: MindSpore runs nvcc to learn which CUDA there is, and 2.x picks its GPU plugin by
# the answer. Under --simulate, that environment's Python finds an nvcc that gives this version and does no more.
pretend_toolkit() {
  local home=${1%/bin/python}/pretended-toolkit file
  mkdir -p "$home/bin"
  printf '#!/bin/sh\necho "Cuda compilation tools, release %s, V%s.0"\n' "$2" "$2" >"$home/bin/nvcc.$$"
  chmod +x "$home/bin/nvcc.$$"
  mv "$home/bin/nvcc.$$" "$home/bin/nvcc"
  file=$(site_packages_of "$1")/nanwatch_toolkit.pth
  echo "import os; 'simgpu' in os.environ.get('LD_LIBRARY_PATH', '') and" \
    "os.environ.update(CUDA_HOME='$home', PATH='$home/bin:' + os.environ.get('PATH', os.defpath))" >"$file.$$"
  mv "$file.$$" "$file"
}
