"""The compiled modules are in use, and give the same results as their plain Python sources."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import aisim_gui

PACKAGE = Path(aisim_gui.__file__).parent
MODULES = sorted(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) for file in PACKAGE.rglob("*.pxd"))

RESULTS = """
import json
from building import run
from random_cases import contended_case
from aisim_gui import load_topology
from aisim_gui.cli import main
from aisim_gui.engine.flow import engine
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.files import load_workload
print("plain" if engine.__file__.endswith(".py") else "compiled")
for seed in range(40):
    print(json.dumps(run(*contended_case(seed))))
for seed in range(4):
    chip, transactions = contended_case(seed)
    chip["system"] = chip.get("system", {}) | {"engine": "packets", "routing": ("shortest", "adaptive")[seed % 2]}
    print(json.dumps(run(chip, [row | {"after": []} for row in transactions[:12]])))
main(["load", "torus", "--engine=packets", "--rates=0.3", "--cycles=100", "--json"])
for name in ("wormhole_tour", "rail_optimised_tour", "torus_3d_tour", "system_collectives"):
    path = bundled("workload")[name]
    print(json.dumps(run(load_topology(load_workload(path).topology or "h100_sxm"), path.read_text())))
raise SystemExit(main(["run", "chiplet", "chiplet_tour", "--json"]))
"""


def results(**variables):
    environment = (
        os.environ | variables | {"PYTHONPATH": os.pathsep.join(map(str, (Path(__file__).parent, PACKAGE.parent)))}
    )
    return subprocess.check_output([sys.executable, "-c", RESULTS], env=environment, text=True).splitlines()


@pytest.mark.skipif(os.environ.get("AISIM_KERNEL") == "plain", reason="AISIM_KERNEL asks for the plain sources")
def test_every_module_with_a_pxd_file_is_compiled():
    assert "aisim_gui.engine.flow.max_min" in MODULES
    plain = [name for name in MODULES if importlib.import_module(name).__file__.endswith(".py")]
    assert not plain, "run packaging/build_kernel.py, and call compiled_first in each package's __init__.py"


def test_results_are_identical_whether_compiled_or_plain_and_whatever_the_hash_seed():
    plain, compiled = results(AISIM_KERNEL="plain", PYTHONHASHSEED="1"), results(AISIM_KERNEL="", PYTHONHASHSEED="2")
    assert (plain[0], compiled[0]) == ("plain", "compiled")
    assert compiled[1:] == plain[1:]
