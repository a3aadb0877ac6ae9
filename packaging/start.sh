#!/usr/bin/env bash
# Sets up whatever is missing, and then runs aisim with these arguments. With none, that opens the window.
source "$(dirname "$0")/setup.sh"
install_system_packages "${qt_libraries[@]}"
install_project ""
exec aisim "$@"
