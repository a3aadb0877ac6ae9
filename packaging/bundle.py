"""Builds dist/: a wheel, a self-contained bundle of that wheel, and on Debian a .deb of the bundle."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
DIST = HERE.parent / "dist"
LARGEST_ARCHIVE_BYTES = 150_000_000


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def install(work: Path) -> Path:
    """Build the wheel, and install it in a new environment. Return that environment's Python."""
    shutil.rmtree(DIST, ignore_errors=True)
    venv.create(work / "env", with_pip=True)
    python = work / "env" / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    run(python, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", DIST, HERE.parent)
    wheel = next(DIST.glob("*.whl"))
    if wheel.name.endswith("none-any.whl"):
        sys.exit("The kernel was not compiled; a bundle needs a C compiler.")
    run(python, "-m", "pip", "install", "--quiet", "--constraint", HERE / "constraints.txt", f"{wheel}[bundle]")
    return python


def freeze(python: Path, work: Path) -> Path:
    """Make a bundle of the aisim that `python` has, and return its folder."""
    places = "--distpath", work / "out", "--workpath", work / "build"
    run(python, "-P", "-m", "PyInstaller", *places, HERE / "aisim.spec")
    bundle = work / "out" / ("aisim.app" if sys.platform == "darwin" else "aisim")
    package = next(bundle.rglob("aisim_gui/py.typed")).parent
    # An installed bundle cannot write its own bytecode.
    run(python, "-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "-s", package.parent, package)
    if sys.platform == "linux":  # a Python that was built from source has its debugging symbols
        run("strip", "--strip-debug", *bundle.glob("*/libpython3*"), *bundle.rglob("lib-dynload/*.so"))
    notices = package / "data" / "LICENCES.txt"
    run(python, HERE / "licences.py", work / "build" / "aisim" / "binaries.txt", notices)
    for file in (notices, HERE.parent / "NOTICE") if sys.platform != "darwin" else ():
        shutil.copy(file, bundle)
    if sys.platform == "darwin":  # its contents have changed since it was signed
        run("codesign", "--force", "--deep", "--sign", "-", bundle)
    return bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--installed", action="store_true", help="bundle the aisim that this Python already has")
    is_installed = parser.parse_args().installed
    os.environ["PYI_LOG_LEVEL"] = "ERROR"
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        python = Path(sys.executable) if is_installed else install(work)
        bundle = freeze(python, work)
        version = run(python, "-P", "-c", "import aisim_gui; print(aisim_gui.__version__)")
        name = DIST / f"aisim-{version}-{platform.system()}-{platform.machine()}".lower()
        archive = shutil.make_archive(
            str(name), "zip" if sys.platform == "win32" else "gztar", bundle.parent, bundle.name
        )
        if shutil.which("dpkg-deb"):
            build_deb(bundle, version, work / "deb")
    for file in sorted(DIST.iterdir()):
        print(f"{file.stat().st_size / 1e6:6.1f} MB  {file.name}")
    if Path(archive).stat().st_size > LARGEST_ARCHIVE_BYTES:
        sys.exit(f"The bundle is past {LARGEST_ARCHIVE_BYTES / 1e6:.0f} MB.")


def build_deb(bundle: Path, version: str, root: Path) -> None:
    shutil.copytree(bundle, root / "opt/aisim", symlinks=True)
    (root / "usr/bin").mkdir(parents=True)
    (root / "usr/bin/aisim").symlink_to("/opt/aisim/aisim")
    fields = {
        "version": version,
        "architecture": run("dpkg", "--print-architecture"),
        "glibc": platform.libc_ver()[1],
        "size_kib": sum(file.lstat().st_size for file in bundle.rglob("*")) // 1024,
    }
    for place, text in {
        "DEBIAN/control": (HERE / "linux/control").read_text().format(**fields),
        "usr/share/applications/aisim.desktop": (HERE / "linux/aisim.desktop").read_text(),
        "usr/share/mime/packages/aisim.xml": (HERE / "linux/aisim.xml").read_text(),
        "usr/share/icons/hicolor/scalable/apps/aisim.svg": (HERE.parent / "resources/icons/aisim.svg").read_text(),
        "usr/share/doc/aisim/copyright": (bundle / "NOTICE").read_text(),
        "usr/share/bash-completion/completions/aisim": run(bundle / "aisim", "completion", "bash") + "\n",
        "usr/share/zsh/vendor-completions/_aisim": run(bundle / "aisim", "completion", "zsh") + "\n",
    }.items():
        (root / place).parent.mkdir(parents=True, exist_ok=True)
        (root / place).write_text(text, encoding="utf-8")
    run("chmod", "-R", "go=u-w", root)
    run("dpkg-deb", "--root-owner-group", "-Zxz", "-z3", "--build", root, DIST)


if __name__ == "__main__":
    main()
