# Shared by the scripts: where things are, and how missing tools get installed.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/build
cache=${XDG_CACHE_HOME:-$HOME/.cache}/nanwatch
tools=$cache/tools

say() { echo "==> $*" >&2; }

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the calling script, and exits with the given status.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 == 0 ? 1 : 2))
  exit "$1"
}

bad_option() {
  echo "${0##*/}: unknown option $1" >&2
  usage 2
}

# The value of a variable in CMake's cache.
configured() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# Each argument is a Debian package, or PROGRAM:PACKAGE if that program will do wherever it came from.
need_packages() {
  local wanted missing=() as_root=()
  for wanted in "$@"; do
    if [[ $wanted == *:* ]]; then
      command -v "${wanted%:*}" >/dev/null || missing+=("${wanted#*:}")
    elif [[ $(dpkg-query -W -f '${Status}' "$wanted" 2>/dev/null) != *"ok installed"* ]]; then
      missing+=("$wanted")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ! command -v apt-get >/dev/null; then
    say "This is not Debian or Ubuntu. If the next step fails, install your system's own: ${missing[*]}"
    return 0
  fi
  local advice="run this as root, then try again: apt-get update && apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing; $advice"
    as_root=(sudo)
  fi
  say "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq >&2 || say "apt-get update failed; trying the lists that are there"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 || die "apt-get failed; $advice"
}

# An empty virtual environment in $tools, for its pip.
need_pip() {
  "$tools/bin/python" -m pip --version &>/dev/null && return 0
  need_packages python3:python3
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' || die "python3 must be 3.10 or newer"
  python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
  python3 -m venv --clear "$tools" >&2
}

pip_install() { "$tools/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2; }

# Installs scripts/requirements/NAME.txt in $tools, unless that has been done since the file changed.
need_python_tools() {
  local list=$root/scripts/requirements/$1.txt stamp=$tools/installed-$1.txt
  need_pip
  cmp -s "$list" "$stamp" && return 0
  say "Installing $1 tools in $tools"
  pip_install --requirement "$list"
  cp "$list" "$stamp"
}

pytorch_environment_exists() { compgen -G "$cache/pytorch-*/bin/python" >/dev/null; }

# Sets TEST_PYTORCH_PYTHON, making the environment if it is not there yet.
use_pytorch_environment() {
  [[ -n ${TEST_PYTORCH_PYTHON:-} ]] || TEST_PYTORCH_PYTHON=$("$root/scripts/pytorch-env" | tail -n 1)
  export TEST_PYTORCH_PYTHON
}
