#!/usr/bin/env bash
# Builds the Windows wheel and zip into dist/, on Debian 12. It needs micromamba.
source "$(dirname "$0")/rig.sh"
site=$rig/python/Lib/site-packages

# Prints a C function that returns 0 for each name that the file $1 imports from the DLL $2.
stubs() {
  x86_64-w64-mingw32-objdump -p "$1" | awk -v dll="$2" '
    /DLL Name:/ { wanted = tolower($3) == dll }
    !NF { wanted = 0 }
    wanted && $2 ~ /^[0-9]+$/ { print "__declspec(dllexport) long long " $NF "(void) { return 0; }" }'
}

stand_in() { x86_64-w64-mingw32-gcc -shared -s -x c - -o "$system32/$1"; }

# Wine 8 lacks four things that Windows 10 has. The stand-ins stay in Wine's own folder, and never ship.
make_prefix() {
  [[ ! -f $WINEPREFIX/ready ]] || return 0
  wine winecfg -v win10 &>/dev/null
  wineserver --wait
  rm -f "$system32"/{ucrtbase,mscms}.dll
  cp "$rig/python/ucrtbase.dll" "$system32"  # numpy needs crealf
  stubs "$site/PySide6/Qt6Core.dll" icuuc.dll | stand_in icuuc.dll
  stubs "$site/PySide6/plugins/platforms/qwindows.dll" mscms.dll | stand_in mscms.dll
  stand_in bcryptprimitives.dll <<'C'  # for pydantic-core
unsigned char SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *data, unsigned long long size) { return SystemFunction036(data, size); }
C
  cp /usr/share/fonts/truetype/dejavu/DejaVuSans{,-Bold,Mono}.ttf "$WINEPREFIX/drive_c/windows/Fonts"
  touch "$WINEPREFIX/ready"
}

if [[ ! -f $rig/python/python.exe ]]; then
  micromamba create --yes --quiet --prefix "$rig/python" --platform win-64 --channel conda-forge python=3.12 ucrt
  rm -rf "$rig/python/lib"  # to Windows, this would be the same folder as Lib
fi
[[ -d $rig/venv ]] || python3 -m venv "$rig/venv"
install=("$rig/venv/bin/pip" install --quiet --disable-pip-version-check --constraint "$root/packaging/constraints.txt")
"${install[@]}" Cython hatchling setuptools

cd "$root"
rm -f dist/*win_amd64.whl dist/*windows*.zip
AISIM_WINDOWS_PYTHON=$rig/python "$rig/venv/bin/python" -m hatchling build --target wheel
# pip reads the markers as on Linux, so the packages that only Windows needs are named.
"${install[@]}" --no-compile --upgrade --target "$site" --platform win_amd64 --python-version 3.12 --only-binary=:all: \
  "$(echo dist/*win_amd64.whl)[bundle]" colorama pefile pywin32-ctypes
make_prefix
windows_python packaging/bundle.py --installed
