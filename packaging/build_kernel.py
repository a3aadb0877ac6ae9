"""Compiles the modules that have a .pxd file. Hatch runs this on every install; run it after editing one of them."""

import runpy
import shutil
import subprocess
import sys
import tempfile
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


def compile_modules(folder: Path) -> None:
    from Cython.Build import cythonize
    from setuptools import Distribution, Extension

    extensions = [
        Extension(".".join(source.relative_to(ROOT).with_suffix("").parts), [str(source)], extra_compile_args=FLAGS)
        for source in COMPILING["compiled_sources"]()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        modules = cythonize(
            extensions, build_dir=scratch, include_path=[str(ROOT)], compiler_directives=DIRECTIVES, quiet=True
        )
        build = Distribution({"ext_modules": modules}).get_command_obj("build_ext")
        build.build_lib, build.build_temp, build.parallel = f"{scratch}/built", scratch, True
        build.ensure_finalized()
        build.run()
        shutil.rmtree(folder.parent, ignore_errors=True)
        shutil.copytree(f"{scratch}/built/aisim_gui", folder)


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = COMPILING["build_folder"]()
        # Compile in a subprocess, because a missing compiler fails in many different ways.
        if subprocess.run([sys.executable, __file__], check=False).returncode:
            self.app.display_warning("The kernel could not be compiled, so aisim will use its plain Python form.")
        elif version != "editable":
            build_data["force_include"][str(folder)] = folder.relative_to(ROOT).as_posix()
            build_data.update(pure_python=False, infer_tag=True)


if __name__ == "__main__" and not COMPILING["build_folder"]().is_dir():
    compile_modules(COMPILING["build_folder"]())
