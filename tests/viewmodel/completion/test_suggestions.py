import pytest

from aisim_gui.design.families.writing import new_chip
from aisim_gui.viewmodel.completion.outline import next_indent
from aisim_gui.viewmodel.completion.suggestions import completions

HEAD = """\
params: {side: 2, link_bw: 64}
templates:
  pe:
    params: {delay: 1}
    nodes:
      dma: {kind: pe_dma}
      noc:
        kind: router
"""
NODES = HEAD + "nodes:\n  pe: {template: pe, grid: [$side, 1]}\n  hbm: {kind: hbm}\n"
FLAT = "nodes:\n" + "".join(f"  n{number}: {{kind: block}}\n" for number in range(2000))


def offered(text, ids=()):
    found = completions(*text.split("|"), ids)
    return [option.text for option in found.options] if found else []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("te|", ["templates"]),
        ("memories:\n  dram: {|}", ["among", "stripe_bytes"]),
        (NODES + "controllers:\n  bank: {among: h|}", ["hbm"]),
        ("n|\nnodes: {}", ["name"]),  # a key that the entry has, even further on, is left out
        ("system:\n  r|", ["routing", "routing_cycles", "traffic_rate"]),
        ("system: {ns_per_mm: 1, routing: |", ["shortest", "dimension_order", "hashed", "sprayed", "adaptive"]),
        ("illustrative: |", ["true", "false"]),
        ("nodes:\n  a|", []),  # the user names the node
        ("nodes:\n  a: {k|", ["kind"]),
        ("nodes:\n  a: {kind: s|}", ["switch", "sram"]),
        ("nodes:\n  a: {kind: dma|}", ["pe_dma"]),
        ("nodes:\n  a:\n    kind: hbm\n    ov|", ["overhead_ns"]),
        ("nodes:\n  a: {kind: hbm, t|", ["transit", "live_transfers", *(f"{each}_tc_flops" for each in
                                         ("bfloat16", "int8", "fp8", "fp4", "float32"))]),
        ("nodes:\n  a: {template: b, |}", ["count", "grid", "pos_mm", "pitch_mm", "with"]),
        ("nodes:\n  a:\n    {kind: hbm, pos_mm: [1, 2],\n     sl|}", ["slots"]),
        ("nodes:\n  a: {kind: hbm, pos_mm: [1,\n  b: {kind: rou|", ["router"]),  # the line before is unfinished
        ('{"nodes": {"a": {"kind":"rou|"}}}', ["router"]),
        ("templates:\n  t:\n    |", ["nodes", "params", "links"]),
        ("links:\n  - {src: a, d|", ["dst", "distance_mm", "directed", "dimension"]),
        ("links:\n- src: a\n  dst: b\n- src: a\n  connect: m|", ["mesh"]),
        ("links:\n- src: a\nsys|", ["system"]),
        ("links:\n  - am|", ["among"]),
        ("head_latency: [{type: dma_|}]", ["dma_read"]),
        ("nodes:\n  a: {kind: hbm}  # ki|", []),
        ("# na|", []),
        ("description: a r|", []),
        ("nodes:\n  a: {note: 'a, ki|'}", []),
        ("nodes:\n  a: {overhead_ns: 1|}", []),
        (HEAD + "nodes:\n  a: {template: |", ["pe"]),
        (HEAD + "      again: {template: |", []),  # a template cannot include itself
        (HEAD + "nodes:\n  a: {template: pe, with: {|", ["delay"]),
        (HEAD + "nodes:\n  a: {template: pe, count: 2, with: {delay: 1 + $|", ["$side", "$link_bw", "$i", "$x", "$y",
                                                                               "$z"]),
        (HEAD + "        overhead_ns: $|", ["$delay", "$side", "$link_bw"]),
        ("params: {a: 1, b: $|, c: 2}", ["$a"]),
        ("nodes:\n  a: {slots: 2 * $l|}\nparams:\n  lanes: 4", ["$lanes"]),
        (HEAD + "    links:\n      - {src: |", ["dma", "noc"]),
        (NODES + "links:\n  - {src: hbm, dst: [hbm, noc|", ["pe*.noc", "pe0.noc", "pe1.noc"]),
        (NODES + 'links:\n  - {among: "pe1|', ["pe1.dma", "pe1.noc"]),
        (NODES + "links:\n  - src:\n      - h|", ["hbm"]),
        pytest.param(FLAT + "links:\n" + "- {src: n0, dst: n1}\n" * 500 + "- {la|", ["latency_ns"], id="long"),
    ],
)  # fmt: skip
def test_what_is_offered_at_the_cursor(text, expected):
    assert offered(text) == expected


def test_the_chip_supplies_the_ids_that_the_text_does_not_spell_out():
    assert offered("links: [{src: far|", ["far.a", "near"]) == ["far.a"]


@pytest.mark.parametrize(
    ("text", "replaced", "suffix"),
    [("sys|", "sys", ": "), ("sy|stm: {}", "systm", ""), ("params: {ab: 1, c: 2*$a|x + 1}", "$ax", "")],
)
def test_a_choice_replaces_the_whole_word(text, replaced, suffix):
    found = completions(*text.split("|"))
    assert (found.typed + found.rest, found.suffix) == (replaced, suffix)


def test_an_option_always_contains_what_was_typed_wherever_the_text_is_cut():
    circular = "templates: {a: {nodes: {x: {template: a, count: 99}, y: {template: a}}}}\nnodes: {a: {template: a}}\n"
    for text in (new_chip("fat_tree"), circular + "links: [{src: a}]\n]}: - [[\n\t- - 'x"):
        for cut in range(0, len(text), 13):
            if found := completions(text[:cut], text[cut + 5 :]):
                assert text[:cut].endswith(found.typed)
                assert all(found.typed.lower().lstrip("$") in option.text for option in found.options)


@pytest.mark.parametrize(
    ("before", "indent"),
    [
        ("nodes:\n  a: {kind: hbm}", 2),
        ("nodes:\n  a: {kind: hbm,\n     slots: 1}", 2),
        ("links:\n  - {a: 1,\n     b: 2,", 5),
    ],
)
def test_a_new_line_returns_to_the_entrys_indent(before, indent):
    assert next_indent(before) == indent
