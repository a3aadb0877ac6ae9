"""Compiles the modules that have a .pxd file. Hatch runs this on every install; run it after editing one of them.

If AISIM_WINDOWS_PYTHON names the folder of a 64-bit Windows Python, Hatch builds a wheel for it with MinGW-w64.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

ROOT = Path(__file__).resolve().parents[1]
COMPILING = runpy.run_path(str(ROOT / "aisim_gui" / "compiling.py"))
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the annotations are for mypy, and the C types are in the .pxd files
    "infer_types": True,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "cdivision": True,
    "auto_pickle": False,
}
# Fused multiply-adds round differently from Python, and compiled and plain modules must give the same results.
FLAGS = ["/fp:strict"] if sys.platform == "win32" else ["-O2", "-g0", "-ffp-contract=off"]


def translate(scratch: str) -> list[Any]:
    """Write the modules' C sources into `scratch`, and return their setuptools extensions."""
    from Cython.Build import cythonize
    from setuptools import Extension

    extensions = [
        Extension(".".join(source.relative_to(ROOT).with_suffix("").parts), [str(source)], extra_compile_args=FLAGS)
        for source in COMPILING["compiled_sources"]()
    ]
    return cythonize(
        extensions, build_dir=scratch, include_path=[str(ROOT)], compiler_directives=DIRECTIVES, quiet=True
    )


def compile_modules(folder: Path) -> None:
    from setuptools import Distribution

    with tempfile.TemporaryDirectory() as scratch:
        build = Distribution({"ext_modules": translate(scratch)}).get_command_obj("build_ext")
        build.build_lib, build.build_temp, build.parallel = f"{scratch}/built", scratch, True
        build.ensure_finalized()
        build.run()
        shutil.rmtree(folder.parent, ignore_errors=True)
        shutil.copytree(f"{scratch}/built/aisim_gui", folder)


def cross_compile(python: Path) -> tuple[Path, str]:
    """Compile the modules for a Windows Python, once for each state of the sources. Return their folder and its tag."""
    library = next(python.glob("python3?*.dll"))
    abi = library.stem.replace("python", "cp")
    suffix = f".{abi}-win_amd64.pyd"
    folder = python.with_name("compiled") / COMPILING["build_folder"](suffix).name

    def compile_one(module: Any) -> None:
        target = Path(scratch, "built", *module.name.split(".")[1:]).with_suffix(suffix)
        target.parent.mkdir(parents=True, exist_ok=True)
        options = "-shared", "-s", "-static-libgcc", "-fwrapv", "-DMS_WIN64=", "-DNDEBUG", f"-I{python / 'include'}"
        subprocess.run(["x86_64-w64-mingw32-gcc", *options, *FLAGS, *module.sources, library, "-o", target], check=True)

    if not folder.is_dir():
        with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(compile_one, translate(scratch)))
            shutil.copytree(Path(scratch, "built"), folder)
    return folder, f"{abi}-{abi}-win_amd64"


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if python := os.environ.get("AISIM_WINDOWS_PYTHON"):
            folder, tag = cross_compile(Path(python))
            build_data["force_include"][str(folder)] = f"aisim_gui/compiled/{folder.name}"
            build_data.update(pure_python=False, tag=tag)
            return
        folder = COMPILING["build_folder"]()
        # Compile in a subprocess, because a missing compiler fails in many different ways.
        if subprocess.run([sys.executable, __file__], check=False).returncode:
            self.app.display_warning("The kernel could not be compiled, so aisim will use its plain Python form.")
        elif version != "editable":
            build_data["force_include"][str(folder)] = folder.relative_to(ROOT).as_posix()
            build_data.update(pure_python=False, infer_tag=True)


if __name__ == "__main__" and not COMPILING["build_folder"]().is_dir():
    compile_modules(COMPILING["build_folder"]())
