"""Random edits of files in every style. After each, the graph must be the old one plus exactly that edit."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import load_topology
from aisim_gui.design.design import Design
from aisim_gui.design.editing import reshaped
from aisim_gui.design.edits.operations import (
    AddInstance,
    AddLink,
    AddNode,
    Duplicate,
    Move,
    Remove,
    Rename,
    SetParameter,
)
from aisim_gui.spec.core.errors import InputError

NESTED = """# A chip.
params: {wide: 128 GB/s}  # shared
templates:
  tile:
    params: {depth: 2}
    nodes:
      r: {kind: router, pos_mm: [0, 0]}  # the hub
      # Its users.
      dma: {kind: pe_dma, count: 2, channels: $depth, pos_mm: [1, 0], pitch_mm: [0, 1]}
    links:
      - {src: dma*, dst: r, bw_gbs: $wide}
nodes:
  tile: {template: tile, grid: [2, 2], pitch_mm: [5, 5], with: {depth: $i + 1}}
  lone: {template: tile, pos_mm: [20, 0]}
  hbm: {kind: hbm, count: 2, pos_mm: [-5, 0], pitch_mm: [0, 5]}  # two stacks
  a: &plain {kind: switch, pos_mm: [30, 0]}
  b: *plain
links:
  - {connect: mesh, among: "t*.r", bw_gbs: $wide}
  - {connect: pairs, src: hbm*, dst: [tile0.r, tile2.r]}  # one each
  - {connect: ring, among: [a, b, lone.r, tile3.r]}
changes:
  - "*hbm*:overhead_ns=7"  # slow
  - +old:kind=sram
  - old:pos_mm=[40, 0]
  - +old->a:bw_gbs=5
# The end."""
BLOCK = """nodes:
    # First.
    a:
        kind: router  # forwards
        pos_mm:
        - 0  # x
        - 0
    "no":
        kind: hbm
        pos_mm: [4, 0]
        note: |
            Two
            lines
    g.c:
        kind: pe_dma
        pos_mm: [8, 0]
links:
-   src: a  # the hub
    dst:
    - "no"  # quoted
    - g.c
name: block
"""
FLOW = """{nodes: {a: {kind: router, pos_mm: [0, 0]},  # first
         b: {kind: hbm, pos_mm: [3, 0]}, c: {kind: gpu, pos_mm: [6, 0]}  # last
        }}"""
FIVE = load_topology("five_node").flat_form()
FILES = {
    "nested": NESTED.encode(),
    "block": BLOCK.encode(),
    "flow": FLOW.encode(),
    "windows": NESTED.replace("\n", "\r\n").encode("utf-8-sig"),
    "json": json.dumps(FIVE).encode(),
    "indented json": json.dumps(FIVE, indent=2).encode(),
}


def graph_of(design):
    topology = design.parse().topology()
    nodes = {name: vars(node.spec) | {"pos_mm": node.pos_mm} for name, node in topology.nodes.items()}
    return nodes, {frozenset((link.src, link.dst)): vars(link.spec) for link in topology.links}


def within(name, chosen):
    return next((each for each in chosen if name == each or name.startswith(f"{each}.")), None)


def moved(node, by):
    return node | {"pos_mm": approx((node["pos_mm"][0] + by[0], node["pos_mm"][1] + by[1]))}


def edit_and_check(design, rng):
    nodes, links = graph_of(design)
    blocks = sorted({*nodes, *(name.rpartition(".")[0] for name in nodes)} - {""})
    chosen = rng.sample(blocks, min(rng.choice((1, 1, 2, 4)), len(blocks)))
    chosen = tuple(name for name in chosen if not within(name, set(chosen) - {name}))
    ids, by = [name for name in nodes if within(name, chosen)], (rng.randint(-9, 9), rng.randint(1, 99) / 4)
    match rng.choice(("node", "instance", "link", "link", "cut", "remove", "move", "copy", "set", "rename")):
        case "node":
            name = rng.choice((None, f"hbm{len(nodes)}x{rng.randrange(999)}", f"t{rng.randrange(9999)}.r"))
            design, (name,) = reshaped(design, AddNode("hbm", name, keys={"pos_mm": by, "slots": 3}))
            new = graph_of(design)[0][name]
            assert name not in nodes and (new["kind"], new["slots"], new["pos_mm"]) == ("hbm", 3, by)
            nodes[name] = new
        case "instance" if b"templates" in design.content:
            design, (name,) = reshaped(design, AddInstance("tile", keys={"pos_mm": by}))
            after = graph_of(design)
            assert not any(within(each, [name]) for each in nodes)
            nodes |= {each: node for each, node in after[0].items() if within(each, [name])}
            links |= {ends: link for ends, link in after[1].items() if all(within(end, [name]) for end in ends)}
        case "link" if len(nodes) > 1 and (ends := frozenset(rng.sample(sorted(nodes), 2))) not in links:
            design, _ = reshaped(design, AddLink(*sorted(ends), {"bw_gbs": "800 Gb/s"}))
            links[ends] = graph_of(design)[1][ends] | {"bw_gbs": 100}
        case "cut" if links:
            del links[ends := rng.choice(list(links))]
            design, _ = reshaped(design, Remove(("->".join(sorted(ends)),)))
        case "remove" if len(ids) < len(nodes):
            design, _ = reshaped(design, Remove(chosen))
            nodes = {name: node for name, node in nodes.items() if name not in ids}
            links = {ends: link for ends, link in links.items() if ends.isdisjoint(ids)}
        case "move":
            design, _ = reshaped(design, Move(chosen, by))
            nodes |= {name: moved(nodes[name], by) for name in ids}
        case "copy":
            design, names = reshaped(design, Duplicate(chosen, by))
            new_name = dict(zip(dict.fromkeys(within(name, chosen) for name in ids), names, strict=True))
            copy = {name: name.replace(old := within(name, chosen), new_name[old], 1) for name in ids}
            assert nodes.keys().isdisjoint(copy.values())
            nodes |= {copy[name]: moved(nodes[name], by) for name in ids}
            links |= {frozenset(map(copy.get, ends)): link for ends, link in links.items() if ends <= copy.keys()}
        case "set":
            design, _ = reshaped(design, SetParameter(chosen, "overhead_ns", f"{by[1]} us"))
            nodes |= {name: nodes[name] | {"overhead_ns": by[1] * 1000} for name in ids}
        case "rename":
            try:
                design, (new,) = reshaped(design, Rename(old := chosen[0], f"t{rng.randrange(10**6)}: #"))
            except InputError as error:
                assert "in the YAML" in str(error)
                return design
            name_of = {name: name.replace(old, new, 1) if within(name, [old]) else name for name in nodes}
            nodes = {name_of[name]: node for name, node in nodes.items()}
            links = {frozenset(map(name_of.get, ends)): link for ends, link in links.items()}
    assert graph_of(design) == (nodes, links)
    return design


@pytest.mark.parametrize("style", FILES)
@pytest.mark.parametrize("seed", range(int(os.environ.get("AISIM_PROPERTY_SEEDS", "3"))))
def test_each_edit_changes_the_graph_by_exactly_that_edit(style, seed):
    design, rng = Design(Path("chip.yaml"), FILES[style]), random.Random(f"{style}{seed}")
    comments = re.findall(r"# [\w .]+", design.text)
    for _ in range(12):
        design = edit_and_check(design, rng)
        assert [each for each in comments if each not in design.text] == []
    if "json" in style:
        assert json.loads(design.content)["nodes"]
    if style == "windows":
        assert design.content.startswith(b"\xef\xbb\xbf") and not re.search(rb"(?<!\r)\n", design.content)
