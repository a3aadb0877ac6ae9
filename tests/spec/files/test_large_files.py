"""The fast paths for large files give the same records as the YAML parser."""

import json
import random

import pytest
import yaml
from building import assert_problems, problems

from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.files.json_tree import plain_json
from aisim_gui.spec.files.text import decode_text
from aisim_gui.spec.files.yaml_shapes import repetitive_yaml
from aisim_gui.spec.topology.reader import read_topology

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
        assert with_lines(plain_json(decode_text(content, "f"), "f")) == with_lines(parse_document(content, "f"))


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


WORDS = ["a@", "@", "-@.5", "@ GB/s", "é@", "null", "", "x: @", "*.p@", "two\nlines @", "it's @", None, [], {}]


def random_entry(chance, depth=0):
    if depth and chance.random() < 0.7:
        return chance.choice(WORDS if chance.random() < 0.2 else WORDS[:5])
    values = [random_entry(chance, depth + 1) for _ in range(chance.randint(1, max(3 - depth, 1)))]
    keys = chance.sample(["kind", "k@", "src", "é"], 3)
    return values if depth and chance.random() < 0.5 else dict(zip(keys, values, strict=False))


def repeating(chance, typo=None):
    """Build two sections, each with many copies of two entries. A typo goes into every copy of one entry."""
    text = "# a chip\nname: n\nabout: |\n  links:\n  - a\n"
    for section, indent in (("nodes", "  "), ("links", chance.choice(["", "  "]))):
        style = {"default_flow_style": chance.choice([None, False]), "allow_unicode": True, "Dumper": yaml.CSafeDumper}
        entries = [random_entry(chance) for _ in range(2)]
        shapes = [yaml.dump({"n%": each} if section == "nodes" else [each], **style) for each in entries]
        shapes = ["".join(indent + line for line in shape.splitlines(keepends=True)) for shape in shapes]
        if typo is not None and chance.random() < 0.6:
            at = chance.randrange(len(shapes[0]))
            shapes[0] = shapes[0][:at] + typo + shapes[0][at + chance.randrange(2) :]
        text += f"{section}: # why\n\n"
        for number in range(10, 50):
            copy = shapes[number % 2].replace("%", str(number))
            text += "".join(chance.choice("0123456789") if letter == "@" else letter for letter in copy)
    return text + chance.choice(["", "last: 1", "\n# the end\n"])


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig")])
def test_repeating_yaml_has_the_values_and_lines_that_the_parser_finds(newline, encoding):
    contents = [repeating(random.Random(seed)).replace("\n", newline).encode(encoding) for seed in range(60)]
    quick = {content: tree for content in contents if (tree := repetitive_yaml(decode_text(content, "f"), "f"))}
    assert len(quick) > 45
    for content, tree in quick.items():
        full = parse_document(content, "f")
        assert with_lines(tree) == with_lines(full)
        assert tree["links"].lines[:40] == full["links"].lines[:40]


TYPOS = [*" \n\r\t#:,-?'\"[]{}|>&*!\\@", "\x85", "\ufeff", "", "\n- ", "\n  ", " # c", ": ", "<<: ", "&a ", "\n---\n"]


@pytest.mark.parametrize("typo", TYPOS)
def test_repeating_yaml_with_a_typo_is_read_as_the_parser_reads_it_or_left_to_it(typo):
    contents = [repeating(random.Random(f"{typo}{seed}"), typo).encode() for seed in range(20)]
    quick = {content: tree for content in contents if (tree := repetitive_yaml(decode_text(content, "f"), "f"))}
    assert quick
    for content, tree in quick.items():
        assert with_lines(tree) == with_lines(parse_document(content, "f"))


MANY = "".join(f"  n{number}: {{kind: gpu}}\n" for number in range(10_000, 24_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"nodes:\n{MANY}  n10001: {{kind: gpu}}\n", "f:14002 … n10001: repeated key; it is already on line 3"),
        (f"nodes:\n{MANY}nodes:\n{MANY}", "f:14002 … nodes: repeated key"),
        (f"nodes:\n{MANY}   n1: {{kind: gpu}}\n", "f:14002 … not valid"),
        (f"{{\nnodes:\n{MANY}}}", "f:3 … not valid"),
        (f"nodes:\n{MANY}  n1: {{kind: gpv}}\n", "f:14002 … kind"),
    ],
    ids=["node twice", "section twice", "indent", "in braces", "value"],
)
def test_a_mistake_in_large_yaml_has_its_line(text, message):
    assert_problems(problems(lambda: read_topology(parse_document(text, "f"))), message)


def test_what_looks_like_a_section_inside_quotes_stays_text():
    document = parse_document(f'about: "\nnodes:\n{MANY}end"\nnodes: [~]\n', "f")
    assert document["nodes"] == [None]
    assert document["about"].count("gpu") == 14_000
