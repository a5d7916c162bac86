# CuPy, about 400 MB, with the CUDA toolkit that the build uses.
# shellcheck shell=bash disable=SC2154

source "$root/scripts/lib/cuda.sh"
need_toolkit
toolkit=${nvcc%/bin/nvcc}
version=14.2.0

# The wheel links NVIDIA's runtime statically, and that cannot start on the simulated GPU. So the one module
# that wraps it is built again, against the shared library.
relink_runtime() (
  local python=$1 module work
  module=$(echo "$(site_packages_of "$python")"/cupy_backends/cuda/api/runtime.*.so)
  exec 9>"$cache/cupy.lock"
  flock 9
  ! grep -qF libcudart.so.13 <(readelf --dynamic "$module") || return 0

  say "Building CuPy's runtime module against the shared libcudart"
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || return
  # pip runs setup.py even for a download. With stubs, that does not try out every library.
  CUPY_INSTALL_USE_STUB=1 "$python" -m pip download --quiet --disable-pip-version-check --no-deps \
    --no-binary cupy --no-build-isolation "cupy==$version" >&2 || die "pip could not download CuPy's source"
  tar --extract --strip-components=1 --file "cupy-$version.tar.gz" "cupy-$version/cupy_backends"
  "$python" -m cython -3 --cplus -X binding=False \
    -E CUPY_CUDA_VERSION=13000,CUPY_HIP_VERSION=0,CUPY_USE_CUDA_PYTHON=0 cupy_backends/cuda/api/runtime.pyx \
    &>cython.log || die "Cython failed: $(tail cython.log)"
  "${CXX:-g++}" -std=c++17 -w -shared -fPIC -o "$module.new" cupy_backends/cuda/api/runtime.cpp \
    -I"$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" -I"$toolkit/include" \
    -L"$toolkit/lib64" -l:libcudart.so.13 -Wl,--enable-new-dtags,-rpath,"$toolkit/lib64" >&2
  mv "$module.new" "$module"
)

need_packages g++:g++ readelf:binutils
python=$(pip_environment cupy cupy "cupy-cuda13x==$version" numpy==2.4.6 scipy==1.17.1 Cython==3.2.4 setuptools==80.9.0)
relink_runtime "$python"
# CuPy's precompiled CUB has a static runtime too, and would launch nothing without a word.
set_defaults "$python" "CUDA_PATH=$toolkit" CUPY_ACCELERATORS=
echo "$python"
