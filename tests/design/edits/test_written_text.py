"""What each edit writes into the text, and the same edits from Python."""

import difflib
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import InputError, Study
from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.design.editing import edited, reshaped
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
from aisim_gui.design.options import Options

CHIP = """params: {wide: 1 Tb/s}
templates:
  tile:
    nodes:
      r: {kind: router, pos_mm: [0, 0]}
      m: {kind: sram, pos_mm: [0, 1]}
    links:
      - {src: m, dst: r}
nodes:
  tile: {template: tile, grid: [2, 2], pitch_mm: [4, 4]}
  hbm0: {kind: hbm, bw_gbs: $wide, pos_mm: [-3, 0]}  # west
  hbm1: {kind: hbm, bw_gbs: $wide, pos_mm: [-3, 8]}
  host: {kind: cpu, pos_mm: [8, 0]}
links:
  - {connect: mesh, among: tile*.r, bw_gbs: 64}
  - {src: [hbm0, hbm1], dst: tile0.r, bw_gbs: $wide, distance_mm: 3}
  - {src: host, dst: tile1.r}
"""
HBM_LINKS = "- - {src: [hbm0, hbm1], dst: tile0.r, bw_gbs: $wide, distance_mm: 3}"


def design_of(text, **options):
    return Design(Path("chip.yaml"), text.encode(), Options(**options))


def changed_lines(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return sorted(" ".join(line.split()) for line in lines if line[0] in "+-" and line[1:].strip())


def text_after(text, *edits, in_place=False):
    design = design_of(text)
    for edit in edits:
        design, _ = reshaped(design, edit, in_place)
    return design.text


@pytest.mark.parametrize(
    ("edits", "lines"),
    [
        ([AddNode("hbm", keys={"pos_mm": (9, 9)})], ["+ hbm2: {kind: hbm, bw_gbs: $wide, pos_mm: [9, 9]}"]),
        ([AddNode("switch", group="tile3")], ["+ tile3.switch0: {kind: switch, overhead_ns: 5}"]),
        ([AddInstance("tile")], ["+ extra_tile0: {template: tile}"]),
        (
            [AddInstance("tile", "tile4")],
            [
                "+ tile4: {template: tile}",
                "- - {connect: mesh, among: tile*.r, bw_gbs: 64}",
                "+ - {connect: mesh, among: [tile0.r, tile1.r, tile2.r, tile3.r], bw_gbs: 64}",
            ],
        ),
        # From (-3, 8) to (0, 4) is 5 mm.
        ([AddLink("hbm1", "tile2.r")], ["+ - {src: hbm1, dst: tile2.r, bw_gbs: $wide, distance_mm: 5}"]),
        ([AddLink("tile0.r", "tile3.r")], ["+ - {src: tile0.r, dst: tile3.r, bw_gbs: 64, distance_mm: 5.66}"]),
        ([Remove(("host",))], ["- host: {kind: cpu, pos_mm: [8, 0]}", "- - {src: host, dst: tile1.r}"]),
        (
            [Remove(("hbm0",))],
            [
                "- hbm0: {kind: hbm, bw_gbs: $wide, pos_mm: [-3, 0]} # west",
                "+ # west",
                HBM_LINKS,
                "+ - {src: [hbm1], dst: tile0.r, bw_gbs: $wide, distance_mm: 3}",
            ],
        ),
        ([Remove(("tile1",))], ["- - {src: host, dst: tile1.r}", "+ changes:", '+ - "tile1.*:removed=true"']),
        (
            [Remove(tuple(f"tile{n}.m" for n in range(4)))],
            ["- m: {kind: sram, pos_mm: [0, 1]}", "- links:", "+ links: []", "- - {src: m, dst: r}"],
        ),
        ([Remove(("tile1.r->tile0.r",)), AddLink("tile1.r", "tile0.r")], []),
        ([Move(("host",), (1, -2))], ["- host: {kind: cpu, pos_mm: [8, 0]}", "+ host: {kind: cpu, pos_mm: [9, -2]}"]),
        ([Move(("tile3",), (1, 0))] * 2, ["+ changes:", '+ - "tile3.*:shift_mm=[2, 0]"']),
        ([Move(("tile3.m",), (1, 0)), Move(("tile3.m",), (-1, 0))], []),
        (
            [Move(tuple(f"tile{n}.m" for n in range(4)), (1, 0))],
            ["- m: {kind: sram, pos_mm: [0, 1]}", "+ m: {kind: sram, pos_mm: [1, 1]}"],
        ),
        (
            [Duplicate(("tile1", "host"), (0, 20))],
            [
                "+ extra_tile0: {template: tile, pos_mm: [4, 20]}",
                "+ host1: {kind: cpu, pos_mm: [8, 20]}",
                "+ - {src: host1, dst: extra_tile0.r}",
            ],
        ),
        (
            [Rename("hbm1", "south")],
            [
                "- hbm1: {kind: hbm, bw_gbs: $wide, pos_mm: [-3, 8]}",
                "+ south: {kind: hbm, bw_gbs: $wide, pos_mm: [-3, 8]}",
                HBM_LINKS,
                "+ - {src: [hbm0, south], dst: tile0.r, bw_gbs: $wide, distance_mm: 3}",
            ],
        ),
        (
            [SetParameter(("hbm0->tile0.r", "tile0.r->hbm1"), "bw_gbs", "9")],
            [HBM_LINKS, "+ - {src: [hbm0, hbm1], dst: tile0.r, bw_gbs: 9, distance_mm: 3}"],
        ),
    ],
)
def test_an_edit_writes_only_these_lines(edits, lines):
    assert changed_lines(CHIP, text_after(CHIP, *edits)) == sorted(lines)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "\nlinks:\n  - {src: a, dst: b, bw_gbs: 64}\n"),
        ("links: []  # none\n", "links:  # none\n  - {src: a, dst: b, bw_gbs: 64}\n"),
        ("links: null\nname: x", "links:\n  - {src: a, dst: b, bw_gbs: 64}\nname: x"),
        ("links:\n- src: a\n  dst: c\n", "links:\n- src: a\n  dst: c\n- src: a\n  dst: b\n"),
        ("links: [{src: a, dst: c}]\n", "links: [{src: a, dst: c}, {src: a, dst: b}]\n"),
    ],
)
def test_a_new_entry_follows_the_style_of_the_last(before, after):
    nodes = "nodes: {a: {kind: router}, b: {kind: hbm}, c: {kind: hbm}}\n"
    assert text_after(nodes + before, AddLink("a", "b")) == nodes + after


def test_set_and_its_overrides_write_entries_too():
    design = edited(design_of(CHIP), ["+c:kind=router", "+c->host:bw_gbs=8", "c->host:latency_ns=2"])
    new = ["+ c: {kind: router}", "+ - {src: c, dst: host, bw_gbs: 8, latency_ns: 2}"]
    assert changed_lines(CHIP, design.text) == sorted(new)
    assert edited(design, ["c:removed=true"]).text == CHIP
    design, _ = reshaped(design_of(CHIP, overrides=("params:wide=5",)), Remove(("host",)))
    assert "wide: 5}" in design.text and design.options.overrides == ()


@pytest.mark.parametrize(
    "edit", [Move(("host",), (40, 0)), Remove(("tile0",)), AddLink("hbm0", "host"), Duplicate(("hbm1",), (40, 0))]
)
def test_the_first_edit_of_a_chip_without_positions_moves_nothing_else(edit):
    def boxes(text):
        plan = Chip.build(design_of(text).parse(), Options()).floorplan
        own = {plan.names[block]: plan.boxes[block].reshape(2, 2) for block in plan.block_of_node}
        origin, corner = own["tile3.r"]
        return {name: ((box - origin) / (corner - origin)[1]).ravel().tolist() for name, box in own.items()}

    text = CHIP.replace(", pitch_mm: [4, 4]", "")
    for position in ("0, 0", "0, 1", "-3, 0", "-3, 8", "8, 0"):
        text = text.replace(f", pos_mm: [{position}]", "")
    before, after = boxes(text), boxes(text_after(text, edit, in_place=True))
    for name in before.keys() & after.keys() - {"host"}:
        assert after[name] == approx(before[name], abs=0.2), name


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (AddNode("hmb"), "did you mean 'hbm'"),
        (AddNode("hbm", "tile0"), "in use already"),
        (AddNode("hbm", "a->b"), "the id is not valid"),
        (AddInstance("tlie"), "did you mean 'tile'"),
        (AddLink("tile0.r", "hbm0"), "joined already"),
        (AddLink("host", "hbm0", {"bw_gbs": 0}), "more than zero"),
        (Remove(("hots",)), "did you mean 'host'"),
        (Remove(("tile0", "tile1", "tile2", "tile3", "hbm0", "hbm1", "host")), "at least one node"),
        (Rename("tile0", "corner"), "takes its name from"),
        (Move(("host",), (float("nan"), 0)), "by_mm"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(edit, message):
    with pytest.raises(InputError, match=message):
        text_after(CHIP, edit)


def test_a_study_keeps_an_edit_that_breaks_its_workload():
    study = Study("five_node")
    study.remove_parts("hbm")
    with pytest.raises(InputError, match="hbm"):
        study.makespan_ns  # noqa: B018
    study.rename_part(study.add_node("hbm", overhead_ns=20, pos_mm=(12, 0)), "hbm")
    study.add_link("noc", "hbm", bw_gbs=50, distance_mm=10)
    # Wire: (4 + 10) mm × 0.5. Overhead: 2 + 1 + 20. Drain: 10,000 / 50.
    assert study.transactions()[0]["formula_ns"] == approx(230)
    for _ in range(4):
        study.undo()
    assert study.transactions()[0]["formula_ns"] == approx(130)


def test_a_system_is_edited_in_a_converted_copy():
    study = Study("h100_sxm", gpus=2)
    makespan_ns = study.makespan_ns
    with pytest.raises(InputError, match=r"is a system.*convert it"):
        study.add_node("sram")
    study.convert("mine")
    assert (study.add_node("sram"), study.designs) == ("sram0", ["h100_sxm", "mine"])
    assert study.makespan_ns == approx(makespan_ns)
