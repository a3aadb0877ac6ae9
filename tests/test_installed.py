"""The wheel works on its own, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def installed_aisim(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")

    def run(*arguments):
        # Cache bytecode, as an installer does. Otherwise each command would compile every module again.
        environment = os.environ | {"PYTHONPATH": str(folder / "site"), "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, text=True).stdout

    assert run("-c", "from aisim_gui.spec.files.bundled import DATA_ROOT; print(DATA_ROOT)").startswith(str(folder))
    return lambda *arguments: run("-m", "aisim_gui", *arguments)


def test_a_bundled_workload_runs(installed_aisim):
    assert json.loads(installed_aisim("run", "five_node", "five_node_tour", "--json"))["makespan_ns"] == 743


def test_the_wheel_has_the_compiled_kernel(installed_aisim):
    assert installed_aisim("--version").strip().endswith(", compiled kernel")


def test_without_a_compiler_it_installs_and_says_that_it_is_plain(tmp_path):
    source = tmp_path / "source"
    unused = ".*", "compiled", "build", "dist", "tests", "__pycache__", "*.parquet", "*.png"
    # Cython takes seconds to translate our modules before the compiler is missed, so one tiny module stands for them.
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(*unused, "*.pxd"))
    (source / "aisim_gui/tiny.py").write_text("count = 0\n")
    (source / "aisim_gui/tiny.pxd").write_text("cdef int count\n")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    built = subprocess.run(
        build, cwd=source, check=True, capture_output=True, text=True, env=os.environ | {"CC": "no-such-compiler"}
    )
    assert "no-such-compiler" in built.stderr
    zipfile.ZipFile(next(tmp_path.glob("*none-any.whl"))).extractall(tmp_path / "site")
    command = [sys.executable, "-m", "aisim_gui", "run", "five_node", "five_node_tour", "--json"]
    ran = subprocess.run(command, cwd=tmp_path / "site", check=True, capture_output=True, text=True)
    assert json.loads(ran.stdout)["makespan_ns"] == 743
    assert "plain Python kernel" in ran.stderr


def test_the_bundled_measurements_are_there(installed_aisim):
    step = json.loads(installed_aisim("model", "h100_sxm", "Llama-3.1-8B", "--batch", "1", "--isl", "1024", "--json"))
    assert "silicon" in {operator["source"] for operator in step["prefill"]["operators"]}


def test_the_window_renders(installed_aisim, tmp_path):
    installed_aisim("render", "five_node", "-o", str(tmp_path / "window.png"))
    assert (tmp_path / "window.png").read_bytes().startswith(b"\x89PNG")
