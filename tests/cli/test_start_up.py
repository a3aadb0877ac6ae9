"""A short run is mostly imports, so each command loads only what it needs."""

import argparse
import importlib
import json
import pkgutil
import subprocess
import sys

import pytest

from aisim_gui.cli import commands
from aisim_gui.cli.entry import COMMANDS_BY_MODULE

NO_RUN_NEEDS = (
    "networkx",
    "numpy.ma",
    "pyarrow",
    "PySide6",
    "yaml",
    "aisim_gui.cli.commands.window",
    "aisim_gui.engine.packets",
    "aisim_gui.fabric.layout",
    "aisim_gui.operators",
    "aisim_gui.spec.system",
    "aisim_gui.spec.workload.saving",
    "aisim_gui.study",
)
ONLY_A_VERDICT_NEEDS = (
    "multiprocessing",
    "aisim_gui.analysis",
    "aisim_gui.engine.kernel_trace",
    "aisim_gui.engine.planning.planner",
    "aisim_gui.engine.router_trace",
    "aisim_gui.experiments",
    "aisim_gui.spec.mapping",
)


@pytest.mark.parametrize(
    ("flags", "unwanted"),
    [(["--csv"], NO_RUN_NEEDS + ONLY_A_VERDICT_NEEDS), (["--json"], NO_RUN_NEEDS), ([], NO_RUN_NEEDS)],
    ids=["csv", "json", "table"],
)
def test_a_run_of_plain_transfers_imports_only_what_it_needs(tmp_path, flags, unwanted):
    nodes = {f"r{number}": {"kind": "router", "overhead_ns": 1} for number in range(300)}
    links = [{"src": f"r{number}", "dst": f"r{number + 1}", "bw_gbs": 64} for number in range(299)]
    (tmp_path / "line.json").write_text(json.dumps({"nodes": nodes, "links": links}))
    (tmp_path / "one.csv").write_text("id,type,src,dst,nbytes\na,dma,r0,r9,4096\n")
    script = "import sys; from aisim_gui.cli import main; assert main() == 0; print(*sys.modules)"
    words = ["run", tmp_path / "line.json", tmp_path / "one.csv", *flags]
    loaded = subprocess.check_output([sys.executable, "-c", script, *words], text=True).splitlines()[-1].split()
    assert "aisim_gui.engine.simulation" in loaded
    assert not set(unwanted) & set(loaded)


def test_each_command_is_listed_under_its_module():
    found = {}
    for module in pkgutil.iter_modules(commands.__path__):
        added = argparse.ArgumentParser().add_subparsers()
        importlib.import_module(f"{commands.__name__}.{module.name}").add_commands(added)
        found[module.name] = set(added.choices) - {"completion"}  # which describes every command
    assert found == {module: set(names) for module, names in COMMANDS_BY_MODULE.items()}
