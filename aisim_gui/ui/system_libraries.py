"""Turns the error for a missing system library of Qt into advice on which package to install."""

import re

# A Debian package is usually named after its library and version, as libegl1 is. These are the exceptions.
_PACKAGES = {"libdbus-1.so.3": "libdbus-1-3", "libglib-2.0.so.0": "libglib2.0-0", "libgthread-2.0.so.0": "libglib2.0-0"}


def install_advice(loader_error: str) -> str:
    """Explain why Qt could not be loaded, and name the package to install if a library is missing."""
    if not (missing := re.match(r"(lib[\w.+-]+?)\.so\.(\d+)", loader_error)):
        return f"Qt cannot be loaded: {loader_error}"
    package = _PACKAGES.get(missing[0], missing[1].lower() + "-" * missing[1][-1].isdigit() + missing[2])
    return f"Qt needs the system library {missing[0]}; on Debian or Ubuntu, run `sudo apt install {package}`"
