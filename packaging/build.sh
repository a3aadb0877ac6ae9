#!/usr/bin/env bash
# Sets up whatever is missing, and builds the wheel, the tarball and the .deb into dist/.
source "$(dirname "$0")/setup.sh"
install_system_packages "${qt_libraries[@]}" binutils
exec python3 "$root/packaging/bundle.py"
