#!/usr/bin/env bash
# Sourced by build.sh and prove.sh. The rig is Wine, a Windows Python and a display. AISIM_WINE_RIG names its folder.
source "$(dirname "${BASH_SOURCE[0]}")/../setup.sh"
install_system_packages wine wine64 gcc-mingw-w64-x86-64-win32 xvfb xdotool imagemagick unzip fonts-dejavu-core
rig=${AISIM_WINE_RIG:-$root/build/wine}
mkdir -p "$rig"
work=$(mktemp -d)
Xvfb -noreset -displayfd 3 -screen 0 1366x768x24 3>"$work/display" 2>/dev/null &
xvfb=$!
trap 'wineserver --kill || true; kill $xvfb; rm -rf "$work"' EXIT
until [[ -s $work/display ]]; do kill -0 $xvfb; sleep 0.1; done

# A Windows Python cannot start if its standard streams are files, so they go through pipes.
windows() { true | wine "$@" 2>&1 | tr -d '\r'; }

export WINEPREFIX=$rig/prefix WINEDEBUG=-all
# Python's `platform` crashes in Wine 8's WMI (wbemprox), and does without it. The rest would wait on a dialog.
export WINEDLLOVERRIDES='ucrtbase,mscms=n,b;wbemprox,mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
export LC_ALL=C.UTF-8 DISPLAY=:$(<"$work/display")
unset PYTHONPATH PYTHONDONTWRITEBYTECODE QT_QPA_PLATFORM
system32=$WINEPREFIX/drive_c/windows/system32

windows_python() { WINEPATH=$rig/python/Library/bin windows "$rig/python/python.exe" "$@"; }
