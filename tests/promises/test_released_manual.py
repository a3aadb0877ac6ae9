"""Every example, name and flag in the manual of 0.1.0 keeps working. A later release adds cases, and removes none."""

import inspect
import json
import pkgutil
import re
from pathlib import Path

import pytest
from manual_examples import (
    aisim_commands,
    check_python_example,
    code_blocks,
    run_or_parse,
    subcommands,
    write_example_files,
)

from aisim_gui.cli import main

MANUAL = Path(__file__).with_name("manual_0_1_0.md").read_text(encoding="utf-8")
OUTSIDE_FILES = {"box.txt", "soc.yaml", "trace.json"}
COMMANDS_IN_PROSE = """
aisim check pair.yaml tiles.yaml my_tour.yaml my_gpu.yaml ops.yaml
aisim expand tiles.yaml
aisim run pair.yaml copies.csv
aisim run chiplet work.yaml
aisim execute chiplet mapped.yaml
aisim run h100_sxm step.yaml --calibration figures.yaml
"""
# The README and the tutorial repeat some commands.
COMMANDS = list(dict.fromkeys(map(tuple, aisim_commands("".join(code_blocks(MANUAL, "sh")) + COMMANDS_IN_PROSE))))

PRICING = "--mode=sol|empirical|silicon|hybrid --json --backend --backend-version --measurements --set"
MODEL = "--batch --isl --prefix --osl --tp --pp --dp --moe-tp --moe-ep --moe-comm"
QUANT = "--quant --moe-quant --kv-quant --fmha-quant"
# The flags in prose and tables. Those in the synopses are read from the manual.
FLAGS = {
    "window": "--assume",
    "render": "--assume --json",
    "run": "--assume --calibration --datasheet",
    "check": "--assume",
    "expand": "--assume --calibration --datasheet",
    "list": "--json",
    "sweep": "--gpus --assume --set --closed-loop --vary --jobs --resume --scheduler --json",
    "export": "--gpus --assume --set --closed-loop --advice -o --json",
    "calibrate": "--assume",
    "ops": f"{PRICING} --explain",
    "model": f"{PRICING} {MODEL} {QUANT} --explain",
    "step": f"{PRICING} {MODEL} {QUANT} --phase --overlap --background --layers --system --gpus --assume -o",
    "verify": "--op --backend=cpu|wgpu --dtype --max-absolute --max-relative --ledger --json",
    "ledger": "--ledger --json",
    "dispatch": "--backend=auto|cpu|wgpu --elements --apply --json",
    "execute": "--gpus --assume --closed-loop --json",
    "schema": "=topology|workload|operators|tour",
    "completion": "=bash|zsh|tcsh",
}

# Each name under aisim_gui, with its documented arguments. A method's `self` is left out.
SIGNATURES = {
    "load_topology": "path_or_name, gpus=None, assume=None",
    "GraphEngine": "graph, component_overrides=None",
    "GraphEngine.submit": "request",
    "GraphEngine.wait": "handle",
    "GraphEngine.get_completion": "handle",
    "Study": "*files, gpus=None",
    "Study.transactions": "",
    "Study.hot_spots": "",
    "Study.critical_path": "",
    "Study.why": "about=None",
    "Study.advise": "",
    "Study.set": "*changes",
    "Study.undo": "",
    "Study.redo": "",
    "Study.keep": "name",
    "Study.compare": "name=None",
    "Study.sweep": "*vary, jobs=1, scheduler=None",
    "Study.save": "path",
    "Study.export": "path",
    "PhysicalAddress": "package, cube, memory, offset=0",
    "Component.stall_ns": "now_ns, nbytes",
    "ComputeUnit.compute_ns": "compute_type, flops",
    "formats.importers.import_topology": "content, file, corrections={}",
}


@pytest.fixture(autouse=True)
def _example_files(tmp_path, monkeypatch):
    write_example_files(MANUAL, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", code_blocks(MANUAL, "python"), ids=lambda code: code.splitlines()[0])
def test_python_examples(code, capsys):
    check_python_example(code, capsys)


@pytest.mark.parametrize("arguments", COMMANDS, ids=" ".join)
def test_commands(arguments):
    run_or_parse(list(arguments), can_run=OUTSIDE_FILES.isdisjoint(arguments))


def test_flags_and_their_choices():
    documented = {name: flags.split() for name, flags in FLAGS.items()}
    for synopsis in code_blocks(MANUAL, "text"):
        name = re.match(r"aisim (\w*)", synopsis)[1] or "window"
        for flag, choices in re.findall(r"(?<![\w-])(--?[a-z-]+)(?: ([a-z][a-z|\s-]+)\])?", synopsis):
            documented[name].append(f"{flag}={''.join(choices.split())}")
    for name, flags in documented.items():
        actions = {flag: action for action in subcommands()[name]._actions for flag in action.option_strings or [""]}
        for flag, _, choices in (each.partition("=") for each in flags):
            assert flag in actions, (name, flag)
            assert not choices or set(choices.split("|")) <= set(actions[flag].choices), (name, flag)


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_flags_without_a_command(flag):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([flag])


@pytest.mark.parametrize(("name", "documented"), SIGNATURES.items())
def test_signatures(name, documented):
    parameters = inspect.signature(pkgutil.resolve_name(f"aisim_gui.{name}")).parameters.values()
    actual = [str(each.replace(annotation=each.empty)) for each in parameters if each.name != "self"]
    expected = documented.split(", ") if documented else []
    assert actual[: len(expected)] == expected
    assert all("=" in added or "*" in added for added in actual[len(expected) :])


def assert_has(result, names):
    """Check a dict's keys, or any other object's attributes."""
    assert set(names.split()) <= set(result if isinstance(result, dict) else dir(result))


def test_results_of_the_engine():
    from aisim_gui import Completion, Component, GraphEngine, Handle, InputError, load_topology

    nodes = []

    class Spy(Component):
        def stall_ns(self, now_ns, nbytes):
            nodes.append(self.node)
            return 0

    engine = GraphEngine(load_topology("five_node"), {"hbm": Spy})
    handle = engine.submit({"src": "dma0", "dst": "hbm", "nbytes": 64})
    completion, trace = engine.get_completion(handle)
    assert (type(handle), type(completion), completion.id) == (Handle, Completion, handle.id)
    assert_has(completion, "start_ns end_ns")
    assert_has(trace, "total_ns formula_ns nbytes path waits")
    assert (nodes[0].id, nodes[0].spec.overhead_ns) == ("hbm", 20)
    with pytest.raises(ValueError) as raised:
        engine.submit({"type": "teleport"})
    assert isinstance(raised.value, InputError)
    assert_has(raised.value.problems[0], "file line key cause")
    with pytest.raises(TypeError):
        engine.submit("dma")


def test_results_of_a_study():
    from aisim_gui import Advice, Study

    study = Study("five_node", "five_node_tour")
    assert study.makespan_ns == 743
    assert_has(study.transactions()[0], "id type nbytes start_ns total_ns formula_ns path waits")
    assert_has(study.hot_spots()[0], "at waiting_ns drain_ns")
    advice = study.advise()[0]
    assert isinstance(advice, Advice)
    assert_has(advice, "title changes place makespan_ns gain mean_latency_gain moves_to verdict")
    study.set(*advice.changes)
    assert_has(study.compare(), "changes before_ns after_ns transactions places operators")
    assert_has(study.sweep("noc->hbm:bw_gbs=50")[0], "set makespan_ns mean_latency_ns error")


def test_cost_arithmetic():
    from aisim_gui.operators import Cost

    one = Cost(1.0)
    results = one * 3, one + one, (one - one * 3).clamped(), one.blend(one * 3, 0.5)
    assert [each.latency_ms for each in results] == [3, 2, 0, 2]
    assert_has(one, "energy_wms source basis rows band sol fallbacks")


def test_importers():
    from aisim_gui.formats.importers import import_topology
    from aisim_gui.formats.importers.draft import Draft
    from aisim_gui.formats.importers.registry import IMPORTERS

    ring = b"topology: [Ring]\nnpus_count: [4]\nbandwidth: [50]\nlatency: [500]\n"
    assert_has(import_topology(ring, "ring.yml", {"bandwidth_unit": "GB/s"}), "topology format_name assumptions")
    assert import_topology(b"nodes: {}", "ours.yaml", {}) is None
    assert_has(Draft, "node link topology")
    for name in IMPORTERS:
        assert_has(pkgutil.resolve_name(f"aisim_gui.formats.importers.{name}"), "NAME recognises read")


@pytest.mark.parametrize(
    ("command", "key", "item_keys"),
    [
        ("list", "bundled", "kind name description"),
        ("run chiplet work.yaml", "transactions", "id type nbytes start_ns total_ns formula_ns pe_exec_ns path waits"),
        ("run h100_sxm step.yaml", "transactions", "algorithm calibration schedule"),
        ("ops h100_sxm ops.yaml", "operators", "latency_ms energy_wms source basis basis_kind rows band sol fallbacks"),
        ("check missing.yaml", "problems", "file line key cause"),
    ],
)
def test_json_keys(command, key, item_keys, capsys):
    main([*command.split(), "--json"])
    output = json.loads(capsys.readouterr().out)
    assert output["format"] == 1
    assert_has({name: None for item in output[key] for name in item}, item_keys)
