# PyInstaller's recipe for the installed aisim. bundle.py runs it. The macOS part is untested.
import re
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules

import aisim_gui

package = Path(aisim_gui.__file__).parent
# The package goes in as it was installed: the kernel's build is found by its sources, and kernels hash theirs.
own = [path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
analysis = Analysis(
    ["frozen_main.py"],
    datas=[(str(path), str(path.parent.relative_to(package.parent))) for path in own],
    hiddenimports=[*collect_submodules("aisim_gui"), *collect_submodules("msgspec"), "wgpu.backends.wgpu_native"],
    module_collection_mode={"aisim_gui": "py"},
    excludes=[
        *("distributed", "dask", "pytest", "pygments", "setuptools", "Cython", "tkinter", "mypy", "pydantic.mypy"),
        *("pyarrow.flight", "pyarrow._flight", "pyarrow.tests", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtNetwork"),
        *("readline", "curses", "sqlite3"),
    ],
)
# The host's C++ runtime stays, since its graphics drivers may need a newer one than ours.
UNUSED = re.compile(
    r"flight|libarrow_(azure|gcs|s3)|pyarrow/_(azure|gcs|s3)fs|pyarrow/(include|includes|src|tests)/|pyarrow/.*\.(pyx|pxd|pxi)$|/translations/"
    r"|(?i:eglfs)|vnc|linuxfb|minimalegl|vkkhr|gtk|/generic/|libQt6(Qml|Quick|Network|Pdf|VirtualKeyboard)"
    r"|imageformats/libq(?!svg)|^libstdc\+\+|^libgcc_s|^lib(gdk|cairo|pango|atk|atspi|epoxy|gio|harfbuzz|pixman|gbm|jpeg|thai|datrie|fribidi|graphite)"
    r"|^libX(comp|cursor|damage|fixes|i\.|inerama|randr|render)|^lib(k5|krb5|gssapi|keyutils|com_err)"
    # Windows 10 has its own C runtime and ICU, and aisim draws without OpenGL.
    r"|(?i:^(ucrtbase|api-ms-win-.*|icuuc|bcryptprimitives|mscms)\.dll$)|opengl32sw|pyarrow/(.*\.lib$|arrow_(azure|gcs|s3))"
    r"|imageformats/q(?!svg)|/Qt6(Qml|Quick|Network|Pdf|VirtualKeyboard)|qdirect2d"
)
binaries, datas = ([each for each in own if not UNUSED.search(Path(each[0]).as_posix())] for own in (analysis.binaries, analysis.datas))
Path(workpath, "binaries.txt").write_text("\n".join(source for _, source, _ in binaries), encoding="utf-8")

archive = PYZ(analysis.pure)
programs = [EXE(archive, analysis.scripts, exclude_binaries=True, name="aisim", console=sys.platform != "darwin")]
if sys.platform == "win32":  # one that opens no console
    programs.append(EXE(archive, analysis.scripts, exclude_binaries=True, name="aisim-window", console=False))
folder = COLLECT(*programs, binaries, datas, name="aisim")
if sys.platform == "darwin":
    study = {"CFBundleTypeName": "aisim study", "CFBundleTypeExtensions": ["aisim"], "CFBundleTypeRole": "Editor"}
    inputs = {"CFBundleTypeName": "aisim input", "CFBundleTypeExtensions": ["*"], "CFBundleTypeRole": "Viewer"}
    documents = [study | {"LSHandlerRank": "Owner"}, inputs | {"LSHandlerRank": "None"}]  # None allows only a drop
    plist = {"NSHighResolutionCapable": True, "CFBundleDocumentTypes": documents}
    BUNDLE(folder, name="aisim.app", version=aisim_gui.__version__, info_plist=plist)
