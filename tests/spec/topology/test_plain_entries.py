"""The fast path for single nodes and links gives the same result as the full reader."""

import pytest

from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.plain_entries import PlainEntries
from aisim_gui.spec.topology.reader import read_topology


def outcome(text):
    try:
        topology = read_topology(parse_document(text, "f"))
    except ValueError as error:
        return str(error)
    return topology.flat_form()


@pytest.mark.parametrize(
    "node",
    [
        "{kind: hbm, bw_gbs: 1 TB/s, pos_mm: [1, 2 cm]}",
        "{kind: hbm, pos_mm: [1]}",
        "{kind: hbm, pos_mm: null, note: $n}",
        "{kind: hbm, pos_mm: [$n, 1], size_mm: [1, 2]}",
        "{kind: hbm, overhead_ns: $n}",
        "{kind: hbn}",
        "{}",
    ],
)
@pytest.mark.parametrize(
    "link", ["dst: b, network: $n", "dst: b, id: $n, bw_gbs: 3", "dst: a", "dst: [b]", "dst: c", "dst: b, network: ~"]
)
def test_plain_entries_are_read_as_any_other(monkeypatch, node, link):
    text = f"params: {{n: 7}}\nnodes:\n  a: {{kind: gpu}}\n  ' b': {node}\nlinks:\n- {{src: a, {link}}}"
    quick = outcome(text)
    for method in ("node", "link"):
        monkeypatch.setattr(PlainEntries, method, lambda *_: None)
    assert quick == outcome(text)
