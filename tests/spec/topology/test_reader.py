import json

import pytest
from building import assert_problems, problems, topology

from aisim_gui import load_topology
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import dump_yaml


def pairs(source):
    return {f"{link.src}-{link.dst}" for link in topology(source).links}


def test_templates_parameters_and_positions():
    chip = topology("""
        params: {bw: 400 Gb/s, half: $bw / 2, side: 2}
        templates:
          tile:
            params: {delay: 1}
            nodes:
              r: {kind: router, overhead_ns: $delay, pos_mm: [1, 2]}
              m: {kind: hbm, count: 2, bw_gbs: $half * ($i + 1), pos_mm: [0, 0], pitch_mm: [0.5, 0]}
            links: [{src: m*, dst: r, latency_ns: $delay / 100 us}]
        nodes:
          t: {template: tile, grid: [$side, 2], pos_mm: [100, 0], pitch_mm: [10, 20], with: {delay: $x + 10 * $y}}
          spare: {template: tile}
          none: {template: tile, count: 0}
    """)
    assert list(chip.nodes)[:4] == ["t0.r", "t0.m0", "t0.m1", "t1.r"] and len(chip.nodes) == 15
    assert [chip.nodes[f"{name}.r"].spec.overhead_ns for name in ("t0", "t1", "t2", "t3", "spare")] == [0, 1, 10, 11, 1]
    assert [chip.nodes[f"t3.m{index}"].spec.bw_gbs for index in range(2)] == [25, 50]
    assert (chip.nodes["t3.r"].pos_mm, chip.nodes["t2.m1"].pos_mm) == ((111, 22), (100.5, 20))
    assert [(link.src, link.spec.latency_ns) for link in chip.links if link.dst == "t3.r"] == [
        ("t3.m0", 110),
        ("t3.m1", 110),
    ]


@pytest.mark.parametrize(
    ("placement", "link", "expected"),
    [
        ("count: 3", "connect: chain, among: r*", "0-1 1-2"),
        ("count: 3", "connect: ring, among: r*", "0-1 1-2 2-0"),
        ("count: 2", "connect: ring, among: r*", "0-1"),
        ("count: 2", "connect: ring, among: r*, directed: true", "0-1 1-0"),
        ("count: 3", "connect: full, among: r*", "0-1 0-2 1-2"),
        ("grid: [3, 2]", "connect: mesh, among: r*", "0-1 1-2 3-4 4-5 0-3 1-4 2-5"),
        ("grid: [3, 2]", "connect: torus, among: r*", "0-1 1-2 2-0 3-4 4-5 5-3 0-3 1-4 2-5"),
        ("count: 4", "connect: mesh, among: r*, shape: [2, 1, 2]", "0-1 2-3 0-2 1-3"),
        ("count: 4", "connect: pairs, src: [r0, r1], dst: [r3, r2]", "0-3 1-2"),
        ("count: 4", "connect: all, src: 'r[01]', dst: 'r[23]'", "0-2 0-3 1-2 1-3"),
    ],
)
def test_link_patterns(placement, link, expected):
    found = pairs(f"nodes: {{r: {{kind: router, {placement}}}}}\nlinks: [{{{link}}}]")
    assert {pair.replace("r", "") for pair in found} == set(expected.split())


def test_spaces_around_an_id_are_no_part_of_it():
    assert pairs('{"nodes": {"a ": {"kind": "gpu"}, "b": {"kind": "gpu"}}, "links": [{"src": "a", "dst": " b"}]}') == {
        "a-b"
    }


ODD_IDS = ["no", "010", "null", "5e1", "~", "1.10", "a: b", "x[0]", "*", "größe 🚀", "$a", "#1"]
ODD = {
    "nodes": {name: {"kind": "router", "overhead_ns": 1e-7, "bfloat16_tc_flops": 1e25} for name in ODD_IDS},
    "links": [{"src": ODD_IDS[0], "dst": name, "id": "007", "directed": True} for name in ODD_IDS[1:]],
}


@pytest.mark.parametrize("dump", [dump_yaml, json.dumps])
@pytest.mark.parametrize("name", [*bundled("topology", "system"), "odd ids"])
def test_the_flat_form_reads_back_as_the_same_topology(name, dump):
    def contents(chip):
        nodes = [(node.id, node.spec, node.pos_mm) for node in chip.nodes.values()]
        return chip.name, chip.ns_per_mm, nodes, [(link.src, link.dst, link.spec) for link in chip.links]

    chip = topology(ODD) if name == "odd ids" else load_topology(name)
    assert contents(topology(dump(chip.flat_form()))) == contents(chip)


def test_every_mistake_is_listed_once_at_the_line_that_was_written():
    source = """
        nmae: chip
        system: {ns_per_mm: -1}
        templates:
          tile:
            nodes:
              r: {kind: routr}
              m: {kind: hbm, bw_gbs: 0, slot: 2}
              ok: {kind: sram}
            links:
              - {src: r, dst: m}
              - {src: ok, dst: nowhere, bw_gbs: 5 ns}
        nodes:
          t: {template: tile, count: 64}
          u: {template: tlie}
          v: {template: tile, with: {speed: 1}}
          w: {kind: gpu, count: 2, grid: [2]}
          x: {kind: gpu, overhead_ns: $missing}
          t0.ok: {kind: sram}
        links:
          - {connect: ring, among: t*.r}
          - {src: u.r, dst: w0}
          - {src: a, dst: b}
          - {src: t1.ok, dst: t2.ok}
          - {src: t2.ok, dst: t1.ok}
          - {scr: t1.ok, dst: t3.ok}
    """
    assert_problems(
        problems(topology, source),
        "chip.yaml:1: nmae: unknown key; did you mean 'name'?",
        ":2: ns_per_mm: must not be negative",
        ":6: kind: … did you mean 'router'?",
        ":7: bw_gbs: must be more than zero",
        ":7: slot: … did you mean 'slots'?",
        ":11: bw_gbs: … is a time",
        ":11: dst: no node is called 'nowhere'",
        ":14: template: … did you mean 'tile'?",
        ":15: speed: … no such parameter",
        ":16: grid: give either",
        ":17: overhead_ns: no parameter is called 'missing'",
        ":18: makes node 't0.ok', which line 8",
        ":22: src: no node is called 'a'",
        ":22: dst: no node is called 'b'",
        ":24: id: line 23 already joins",
        ":25: scr: … did you mean 'src'?",
    )


def chained_templates(order):
    templates = "".join(f"  t{n + 1}: {{nodes: {{x: {{template: t{n}}}}}}}\n" for n in range(40))
    uses = "".join(f"  n{n}: {{template: t{n}}}\n" for n in order)
    return f"templates:\n  t0: {{nodes: {{x: {{kind: gpu}}}}}}\n{templates}nodes:\n{uses}"


TWO = "nodes: {r: {kind: router, count: 2}}\n"
DOUBLING = "params:\n  p0: [1]\n" + "".join(f"  p{n + 1}: [$p{n}, $p{n}]\n" for n in range(40))
REFUSED = {
    "newer format": ("format: 2\nnodes: {a: {kind: qubit}}\nwires: []", "format 2 is newer"),
    "no nodes": ("nodes: {}", "at least one node"),
    "no nodes key": ("links: [{src: a, dst: b}]", "nodes: is required"),
    "no kind": ("nodes: {a: }", "kind: is required"),
    "negative FLOPS": ("nodes: {a: {kind: pe_compute, fp8_tc_flops: -1}}", "fp8_tc_flops: must not be negative"),
    "NaN FLOPS": ("nodes: {a: {kind: pe_compute, fp8_tc_flops: .nan}}", "fp8_tc_flops: must be a finite"),
    "no slots": ("nodes: {a: {kind: hbm, slots: 0}}", "slots: must be more than zero"),
    "arrow in an id": ("nodes: {a->b: {kind: gpu}}", "no '->'"),
    "loop": (TWO + "links: [{src: r0, dst: r0}]", "to itself"),
    "many to many": (TWO + "links: [{src: r*, dst: r*}]", "add `connect: pairs`"),
    "mesh of no grid": (TWO + "links: [{connect: mesh, among: r*}]", "add `shape:"),
    "twin without id": (TWO + "links: [{src: r0, dst: r1, id: x}, {src: r0, dst: r1}]", "each need an id"),
    "code": ("params: {a: 1}\nnodes: {n: {kind: gpu, slots: $a + len(dir())}}", "cannot work out"),
    "division by zero": ("params: {a: 1}\nnodes: {n: {kind: gpu, slots: $a / 0}}", "divides by zero"),
    "mixed units": ("params: {a: 1 ns, b: 1 mm}\nnodes: {n: {kind: gpu, slots: $a + $b}}", "is a length"),
    "index in a position": ("nodes: {n: {kind: gpu, count: 2, pos_mm: [$i, 0]}}", "pitch_mm spaces"),
    "a count of 10^12": ("nodes: {n: {kind: gpu, count: 1e12}}", "past the limit of 1,000,000"),
    "counts that multiply": (
        "templates: {a: {nodes: {n: {kind: gpu, count: 2000}}}}\nnodes: {a: {template: a, count: 2000}}",
        ":2: a: this makes 4,000,000 nodes",
    ),
    "counts that multiply, with parameters": (
        "templates: {a: {params: {d: 0}, nodes: {n: {kind: gpu, count: 100, overhead_ns: $d}}}}\n"
        "nodes: {a: {template: a, count: 20000, with: {d: $i}}}",
        ":2: a: this makes 2,000,000 nodes",
    ),
    "instances that differ": ("nodes: {n: {kind: gpu, count: 1e5, overhead_ns: $i}}", "limit of 50,000"),
    "links": ("nodes: {n: {kind: nic, count: 3000}}\nlinks: [{connect: full, among: n*}]", "limit of 2,000,000"),
    "templates in a circle": (
        "templates: {a: {nodes: {x: {template: b}}}, b: {nodes: {y: {template: a}}}}\nnodes: {n: {template: a}}",
        "include each other: a → b → a",
    ),
    "deep templates": (chained_templates([40]), "limit of 32"),
    "deep templates, met shallowest first": (chained_templates(range(41)), "limit of 32"),
    "parameters that double": (DOUBLING + TWO, ":3: p1: a list cannot hold another list"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    source, expected = REFUSED[case]
    assert_problems(problems(topology, source), expected)
