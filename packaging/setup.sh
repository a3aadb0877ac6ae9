#!/usr/bin/env bash
# Sourced by start.sh and test.sh. Installs what is missing, and puts .venv on the PATH.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

qt_libraries=(
  libegl1 libgl1 libdbus-1-3 libfontconfig1 libfreetype6 libglib2.0-0 libx11-6 libx11-xcb1
  libxkbcommon0 libxkbcommon-x11-0 libxcb1 fonts-inter fonts-dejavu-core
  libxcb-{cursor0,icccm4,image0,keysyms1,randr0,render0,render-util0,shape0,shm0,sync1,util1,xfixes0,xkb1}
)

install_system_packages() {
  if ! command -v apt-get >/dev/null; then
    [[ $(uname) != Linux ]] || echo "No apt-get here. If Qt does not start, install your system's form of: $*" >&2
    return
  fi
  local packages=("$@") as_root=()
  command -v python3 >/dev/null && python3 -c 'import ensurepip' 2>/dev/null || packages+=(python3-venv)
  command -v cc >/dev/null || packages+=(gcc libc6-dev)
  python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null ||
    packages+=(python3-dev)
  # A dry run also knows the packages that a newer release has renamed.
  if plan=$(apt-get install --simulate --no-upgrade --no-install-recommends "${packages[@]}" 2>/dev/null) &&
    [[ $plan != *$'\nInst '* ]]; then
    return
  fi
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  echo "Installing Qt's system libraries and a C compiler" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-upgrade --no-install-recommends "${packages[@]}" >/dev/null
}

# The argument is the extras to install with the project: "" or "[dev]".
install_project() {
  local stamp="$root/.venv/installed$1" wanted
  shopt -s globstar
  local kernel_types=("$root"/aisim_gui/**/*.pxd)
  wanted=$(cat "$root"/{pyproject.toml,packaging/constraints.txt} "${kernel_types[@]}" "${kernel_types[@]/%.pxd/.py}" | cksum)
  if [[ ! -f $stamp || $(<"$stamp") != "$wanted" ]]; then
    echo "Installing aisim and its Python packages into .venv" >&2
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "aisim needs Python 3.11 or newer")'
    python3 -m venv "$root/.venv"
    "$root/.venv/bin/python" -m pip install --quiet --disable-pip-version-check \
      --constraint "$root/packaging/constraints.txt" --editable "$root$1"
    echo "$wanted" >"$stamp"
  fi
  PATH="$root/.venv/bin:$PATH"
}
