"""The short cuts for large files give what the full readers do."""

import json
import random

import pytest
from building import assert_problems, problems

from aisim_gui.spec.documents import parse_document
from aisim_gui.spec.json_tree import plain_json
from aisim_gui.spec.plain_entries import PlainEntries
from aisim_gui.spec.topology_file import read_topology

TEXTS = ["a", "", "null", "é", 'q"{', "\\", '\\":}', "[", "x\ny", "true"]


def random_value(chance, depth):
    if depth and chance.random() < 0.5:
        return chance.choice([*TEXTS, 1, -2.5e30, True, False, None])
    values = [random_value(chance, depth + 1) for _ in range(chance.randint(not depth, max(4 - depth, 0)))]
    return values if depth and chance.random() < 0.4 else dict(zip(chance.sample(TEXTS, 4), values, strict=False))


def with_lines(value):
    if isinstance(value, dict):
        return value.line, [(key, value.line_of(key), with_lines(inner)) for key, inner in value.items()]
    return list(map(with_lines, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_json_has_the_values_and_lines_that_the_yaml_parser_finds(indent, newline):
    for seed in range(200):
        text = json.dumps(random_value(random.Random(seed), 0), indent=indent, ensure_ascii=seed % 2)
        content = text.replace("\n", newline).encode("utf-8-sig" if seed % 3 else "utf-8")
        assert with_lines(plain_json(content, "f")) == with_lines(parse_document(content, "f"))


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        ('"a": 2}', "f:2 … a: repeated key"),
        ('"b": [1}', "f:2 … not valid"),
        ('"b": ' + "[" * 70 + "]" * 70 + "}", "f:2 … nested deeper"),
    ],
)
def test_a_mistake_in_large_json_has_its_line(tail, message):
    assert_problems(problems(parse_document, '{"a": "' + "x" * 300_000 + '",\n' + tail, "f"), message)


def test_large_json_may_have_comments_and_spare_commas():
    assert parse_document('{"a": "' + "x" * 300_000 + '", # why\n"b": [1,],}', "f")["b"] == ["1"]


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
