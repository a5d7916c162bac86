# Other people's software that nanwatch is tested against, installed once and outside the checkout.
# Each function prints what it has made. Needs common.sh.
# shellcheck shell=bash disable=SC2154

# What scripts/test --versions tests against, and scripts/test-versions by default.
# shellcheck disable=SC2034
pip_pytorch_versions=(2.11 newest) driver_versions=(12.9 13.2)

# pip_environment NAME MODULES REQUIREMENT...: prints the environment's python, in which `import MODULES` works.
# pip runs again if the requirements change. $base_python makes the environment, if python3 will not do.
pip_environment() (
  local prefix=$cache/$1 stamp=$cache/$1/.nanwatch-ready modules=$2
  shift 2
  mkdir -p "$cache"
  exec 9>"$prefix.lock"
  flock 9
  if [[ $(cat "$stamp" 2>/dev/null) != "$*" ]]; then
    say "Installing $* in $prefix"
    need_pip
    "$prefix/bin/python" -m pip --version &>/dev/null || "${base_python:-python3}" -m venv --clear "$prefix" >&2
    "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check --no-cache-dir --no-compile \
      --only-binary=:all: "$@" >&2 || die "pip could not install $* for $("$prefix/bin/python" --version)"
    # These wheels are huge, so only the modules that are really imported get compiled.
    env -u PYTHONDONTWRITEBYTECODE "$prefix/bin/python" -c "import $modules" >&2 || die "cannot import $modules"
    echo "$*" >"$stamp"
  fi
  echo "$prefix/bin/python"
)

site_packages_of() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

# set_defaults PYTHON NAME=VALUE...: that environment's Python sets each variable as it starts, unless it is set.
set_defaults() {
  local file setting
  file=$(site_packages_of "$1")/nanwatch_defaults.pth
  for setting in "${@:2}"; do
    echo "import os; os.environ.setdefault('${setting%%=*}', '${setting#*=}')"
  done >"$file.$$"
  mv "$file.$$" "$file"
}

# What scripts/framework-env takes, one to a line.
framework_names() { basename --suffix=.sh "$root"/scripts/frameworks/*.sh; }

# use_frameworks WHICH: sets TEST_JAX_PYTHON, TEST_PADDLE_3_PYTHON and so on. It makes the environments that WHICH
# says (none, the main ones, or all), and takes those that are there already.
use_frameworks() {
  local name variable python
  for name in $(framework_names); do
    [[ $1 == all || ($1 == main && $name != *-*) || -f $cache/$name/.nanwatch-ready ]] || continue
    variable=TEST_${name//[-.]/_}_PYTHON
    python=$("$root/scripts/framework-env" "$name" | tail -n 1)
    export "${variable^^}=$python"
  done
}

# pip_pytorch VERSION: the version is such as 2.11 or 2.11.0, or newest. Delete the folder to get a newer newest.
pip_pytorch() {
  local requirement
  if [[ $1 == newest ]]; then
    requirement=torch
  elif [[ $1 =~ ^[0-9]+\.[0-9]+(\.[0-9]+)?$ ]]; then
    requirement="torch==$1.*"
  else
    die "'$1' is no version of PyTorch: give one such as 2.11, or newest"
  fi
  pip_environment "pip-torch-$1" "torch, torch._dynamo" "$requirement" numpy
}

# nvidia_driver VERSION: prints the folder of the user-mode driver for that version of CUDA.
nvidia_driver() {
  local prefix=$cache/driver-$1 installer
  [[ $1 =~ ^[0-9]+\.[0-9]+$ ]] || die "'$1' is no version of CUDA: give one such as 13.2"
  if [[ ! -f $prefix/.nanwatch-ready ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) ||
      die "NVIDIA's driver needs micromamba, mamba or conda on PATH"
    say "Installing NVIDIA's user-mode driver for CUDA $1 in $prefix"
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "cuda-compat=$1" >&2 || die "could not install conda-forge's cuda-compat $1"
    touch "$prefix/.nanwatch-ready"
  fi
  echo "$prefix/cuda-compat"
}

# Installs the versions in the two lists above, and sets the variables by which the tests find them.
use_versions() {
  local version
  export TEST_PIP_PYTORCH_PYTHONS="" TEST_NVIDIA_DRIVERS=""
  for version in "${pip_pytorch_versions[@]}"; do
    TEST_PIP_PYTORCH_PYTHONS+=${TEST_PIP_PYTORCH_PYTHONS:+:}$(pip_pytorch "$version")
  done
  for version in "${driver_versions[@]}"; do
    TEST_NVIDIA_DRIVERS+=${TEST_NVIDIA_DRIVERS:+:}$(nvidia_driver "$version")
  done
  need_packages setpriv:util-linux nm:binutils
}
