#!/usr/bin/env bash
# Sets up whatever is missing, and then runs the tests. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"
install_system_packages "${qt_libraries[@]}" xvfb xauth libvulkan1 mesa-vulkan-drivers
install_project "[dev]"
cd "$root"
# The tests start about a hundred processes. Without cached bytecode, each would compile the package again.
unset PYTHONDONTWRITEBYTECODE
exec pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
