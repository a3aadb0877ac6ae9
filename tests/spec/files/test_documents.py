import json

import pytest
from building import assert_problems, problems

from aisim_gui.spec.files import documents
from aisim_gui.spec.files.bundled import locate
from aisim_gui.spec.files.documents import parse_document, read_document

TEXT = "größe: 1\nlist:\n  - no\n  - 010\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        f"%YAML 1.1\n---\n{TEXT}...\n".encode(),
        json.dumps({"größe": 1, "list": ["no", "010"]}, indent="\t").encode(),
        json.dumps({"größe": 1, "list": ["no", "010"]}, separators=(",", ":")).encode("utf-8-sig"),
    ],
)
def test_forms_of_one_document(content):
    assert parse_document(content, "f") == {"größe": "1", "list": ["no", "010"]}


@pytest.mark.parametrize("text", ["🚀", "a\\🚀", r"\ud83d\ude80", "𠮷/é"])
def test_escapes_in_json(text):
    assert parse_document(json.dumps({"id": text}), "f.json") == {"id": text}


def test_merged_keys_keep_their_own_lines():
    merged = parse_document("base: &b\n  x: 1\n  y: 2\nnode:\n  <<: *b\n  y: 3\n", "f")["node"]
    assert (merged, merged.line_of("x"), merged.line_of("y")) == ({"x": "1", "y": "3"}, 2, 6)


def test_a_record_made_from_another_does_not_change_its_lines():
    record = parse_document("a: 1\nb: 2", "f")
    record.holding([]).key_lines["b"] = 9
    assert record.line_of("b") == 2


def aliases(count, value):
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} {value.replace('N', str(n))}\n" for n in range(count))


REFUSED = {
    "empty": ("# nothing\n", "f:1: the file is empty"),
    "list": ("- a", "f:1: expected keys and values at the top"),
    "two documents": ("a: 1\n---\nb: 2", "f:3: a second document"),
    "tab": ("a:\n\tb: 1", "f:2: … indent with spaces"),
    "bare glob": ("a: 1\nsrc: *.hbm", "f:2: … in quotes"),
    "no-break space": ("a:\N{NO-BREAK SPACE}1\nb: 2", "f:2: … no-break space"),
    "comment in JSON": ('{"a": 1,\n// why\n"b": 2}', "a comment starts with #"),
    "control character": ("a: 1\nb: \x1b[0m", r"f:2: holds the control character \x1b"),
    "brackets": ("a: " + "[" * 64 + "]" * 64, "limit of 64 levels"),
    "endless brackets": ("a: " + "[" * 100_000, "f:1: … nest"),
    "aliases that double": (aliases(40, "[*aN, *aN]"), "aliases expand past the limit"),
    "aliases that nest": (aliases(2000, "[*aN]"), "f:64: nested deeper than the limit"),
    "an alias in itself": ("a: &a [*a]", "no anchor &a"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    content, expected = REFUSED[case]
    assert_problems(problems(parse_document, content, "f"), expected)


def test_every_repeated_key_is_listed():
    found = problems(parse_document, "a: 1\nb: {c: 1, c: 2}\na: 3", "f")
    assert_problems(found, "f:2: c: repeated key", "f:3: a: repeated key; it is already on line 1")


def test_a_file_past_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "big.yaml").write_text("a: " + "x" * 2**20)
    assert_problems(problems(read_document, tmp_path / "big.yaml"), "larger than the limit of 1 MiB")


@pytest.mark.parametrize("name", ["chiplt", "~$open in excel.csv", "x" * 5000], ids=["misspelt", "tilde", "long"])
def test_names_that_are_no_file(name):
    assert_problems(problems(locate, name, "topology"), "did you mean 'chiplet'" if name == "chiplt" else name)
