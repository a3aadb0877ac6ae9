"""Edits keep a chip's interleaved memories and controllers right."""

from aisim_gui.design.edits.operations import AddNode, Duplicate, Remove, Rename
from aisim_gui.design.edits.source import Source
from aisim_gui.fabric.graph import Fabric

TEXT = """\
nodes:
  noc: {kind: router}
  hbm0: {kind: hbm, bw_gbs: 10}
  hbm1: {kind: hbm, bw_gbs: 10}
  extra: {kind: hbm, bw_gbs: 10}
links:
  - {src: noc, dst: [hbm*, extra]}
memories:
  dram: {among: [hbm*, extra], stripe_bytes: 256}
controllers:
  bank0: {among: hbm*}
"""


def groups_after(edit):
    """Return the edited text, and the nodes of each memory and controller."""
    source, _ = edit.applied(Source(TEXT, "chip.yaml"))
    fabric = Fabric(source.topology)
    groups = {name: [fabric.names[node] for node in each.nodes] for name, each in fabric.memories.items()}
    for port, name in fabric.controller_of.items():
        groups.setdefault(name, []).append(fabric.names[port])
    return source.text, groups


def test_a_renamed_node_keeps_its_place():
    assert groups_after(Rename("hbm0", "left"))[1] == {"dram": ["left", "hbm1", "extra"], "bank0": ["left", "hbm1"]}


def test_a_removed_node_leaves_its_groups_and_an_empty_group_goes():
    text, groups = groups_after(Remove(("extra",)))
    assert groups == {"dram": ["hbm0", "hbm1"], "bank0": ["hbm0", "hbm1"]} and "extra" not in text
    text, groups = groups_after(Remove(("hbm0", "hbm1")))
    assert groups == {"dram": ["extra"]} and "controllers" not in text and "changes" not in text


def test_a_new_node_joins_a_memory_by_its_glob_but_no_controller():
    groups = groups_after(AddNode("hbm", "hbm2"))[1]
    assert groups == {"dram": ["hbm0", "hbm1", "hbm2", "extra"], "bank0": ["hbm0", "hbm1"]}


def test_copied_ports_share_a_controller_of_their_own():
    groups = groups_after(Duplicate(("hbm0", "hbm1")))[1]
    assert groups["bank0"] == ["hbm0", "hbm1"] and len(set(groups["bank1"]) - set(groups["bank0"])) == 2
