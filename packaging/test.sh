#!/usr/bin/env bash
# Sets up whatever is missing, and then runs the tests. Arguments go to pytest.
source "$(dirname "$0")/setup.sh"
install_system_packages "${qt_libraries[@]}" xvfb xauth
install_project "[dev]"
cd "$root"
exec pytest "$@"
