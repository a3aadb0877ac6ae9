"""Saving edits into a workload's own file changes only what was edited."""

import json
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from building import assert_problems, dma, problems, workload

from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.saving import save_workload, workload_bytes, workload_json

TABLE = """\
Block 7, second try
id;src;dst;nbytes;at (us);note
# from the lab
in;p;m;8 kB;0,25;"first; then
the rest"
#off;p;m;1 kB;0;not now
out;q;m;8 kB;2,5;größer

"""
BLOCKS = """\
# Block 7
topology: chips/a.yaml  # rev C
transactions:
  # loads
  - id: in  # first
    src: p
    # the far one
    dst: m
    nbytes: 8 kB  # a guess
  - {id: out, src: q, dst: m, nbytes: 8 kB, after: [in]}  # second
# the end
"""


def changed(work, position, **keys):
    data = {key: value for key, value in (entry_data(work.entries[position]) | keys).items() if value is not None}
    return work.changing(position, as_record(data, ""))


def added(work, name="new", **keys):
    return work.adding(as_record(dma(name, "p", "m", 64) | keys, ""))


def saved(name, original, edit, as_name=None, losses=None):
    content = original if isinstance(original, bytes) else original.encode()
    work = edit(load_workload(name, content=content))
    result = workload_bytes(work, Path(as_name or name), Path(name), content, losses)
    return result if isinstance(original, bytes) else result.decode()


def contents(work):
    return [(entry.id, entry.spec.model_dump(exclude={"id"})) for entry in work.entries]


@pytest.mark.parametrize(
    ("edit", "replaced"),
    [
        (lambda work: work, {}),
        (lambda work: added(work, at_ns=1500), {"größer\n": "größer\nnew;p;m;64;1,5;\n"}),
        (lambda work: changed(work, 0, at_ns="1 ms", nbytes=8000), {"0,25": "1000"}),
        (lambda work: changed(work, 1, nbytes="1.5 KiB", id="#b"), {"out;q;m;8 kB": "'#b;q;m;1,5 KiB"}),
        (lambda work: work.removing([1]), {"out;q;m;8 kB;2,5;größer\n": ""}),
        (lambda work: changed(work, 1, after=["in"]), {"note\n": "note;after\n", "größer": "größer;in"}),
        (
            lambda work: added(work.removing([1]), src="q", nbytes="8 kB", at_ns=2500),
            {"out;": "new;", "größer": ""},
        ),
        (lambda work: changed(changed(work, 0, id="x"), 1, id="in"), {"in;p": "x;p", "out;": "in;"}),
    ],
)
def test_only_the_edited_cells_of_a_table_change(edit, replaced):
    expected = TABLE
    for old, new in replaced.items():
        expected = expected.replace(old, new)
    assert saved("w.csv", TABLE, edit) == expected


def test_rows_without_ids_keep_their_names_when_one_is_removed():
    assert saved("w.csv", "src,dst,nbytes\np,m,1\np,m,2\np,m,3", lambda work: work.removing([1])) == (
        "src,dst,nbytes,id\np,m,1\np,m,3,t2"
    )


def test_a_new_number_follows_the_decimal_mark_and_quotes_of_the_others():
    text = '"src";"dst";"nbytes";"at_ns"\n"p";"m";"1";"0.5"\n'
    assert saved("w.csv", text, lambda work: added(work, "t1", at_ns=1.125)).endswith('"p";"m";"64";"1.1250"\n')


@pytest.mark.parametrize(
    ("edit", "replaced"),
    [
        (lambda work: work, {}),
        (added, {"# the end": "  - {id: new, type: dma, src: p, dst: m, nbytes: 64}\n# the end"}),
        (lambda work: changed(work, 0, dst="n", at_ns=5), {"dst: m\n": "dst: n\n", "guess\n": "guess\n    at_ns: 5\n"}),
        (lambda work: changed(work, 0, id="x"), {"id: in": "id: x", "[in]": "[x]"}),
        (lambda work: changed(work, 1, after=None), {", after: [in]": ""}),
        (lambda work: work.removing([1]), {BLOCKS.splitlines(keepends=True)[-2]: ""}),
    ],
)
def test_only_the_edited_keys_of_yaml_change(edit, replaced):
    expected = BLOCKS
    for old, new in replaced.items():
        expected = expected.replace(old, new)
    assert saved("w.yaml", BLOCKS, edit) == expected


@pytest.mark.parametrize("empty", ["", " []", " null"])
def test_the_first_entry_goes_into_an_empty_list(empty):
    assert saved("w.yaml", f"transactions:{empty}  # soon\nname: x\n", added) == (
        "# soon\ntransactions:\n  - {id: new, type: dma, src: p, dst: m, nbytes: 64}\nname: x\n"
    )


def test_a_copy_elsewhere_keeps_the_layout_and_names_its_own_chip():
    moved = saved("w.yaml", BLOCKS, lambda work: replace(work, topology="../a.yaml", gpus=4), "sub/w.yml")
    assert moved == BLOCKS.replace("chips/a.yaml  # rev C", "../a.yaml  # rev C\ngpus: 4")
    assert "topology" not in saved("w.yaml", BLOCKS, lambda work: replace(work, topology=""), "x.yaml")


@pytest.mark.parametrize("indent", [None, 1, 4, "\t"])
def test_json_keeps_its_indentation(indent):
    rows = [dma("🚀", "p", "m", 1), dma("b", "p", "m", 2)]
    text = json.dumps({"transactions": rows}, indent=indent)
    expected = json.dumps({"transactions": [rows[0] | {"at_ns": 3}, dma("new", "p", "m", 64)]}, indent=indent)
    assert saved("w.json", text, lambda work: added(changed(work, 0, at_ns=3).removing([1]))) == expected


def test_what_cannot_be_kept_is_named():
    shared = "transactions:\n- &a {id: a, src: p, dst: m, nbytes: 1}  # one\n- {<<: *a, id: b}\n"
    for name, original, edit, as_name, loss in [
        ("w.csv", TABLE, added, "w.yaml", "without the comments and notes of w.csv"),
        ("w.yaml", BLOCKS, added, "w.csv", "without the comments of w.yaml"),
        ("w.json", '{"name": "mine", "transactions": []}', added, "w.yaml", "without the name of w.json"),
        ("w.csv", "src;dst;nbytes;at_ns\np;m;1;0.5\np;m;1;1.125", lambda work: work.removing([0]), None, "its layout"),
        ("w.csv", TABLE.encode("cp1252"), lambda work: added(work, "p→m"), None, "written as UTF-8"),
        ("w.yaml", shared, lambda work: changed(work, 0, nbytes=2), None, "without anchors"),
    ]:
        saved(name, original, edit, as_name, losses := [])
        assert_problems(losses, loss)
        if as_name is None:
            assert_problems(problems(saved, name, original, edit), f"was not saved … {loss}")
    edited = saved("w.yaml", shared, lambda work: changed(work, 0, nbytes=2), losses=[])
    assert [entry.spec.nbytes for entry in load_workload("w.yaml", content=edited).entries] == [2, 1]
    assert "# one" in edited
    assert saved("w.yaml", shared, added).startswith(shared)


def test_saving_reads_the_origin_from_disk(tmp_path):
    (path := tmp_path / "w.csv").write_text(TABLE, encoding="utf-8")
    save_workload(load_workload(path).removing([1]), tmp_path / "copy.csv", path)
    assert (tmp_path / "copy.csv").read_text(encoding="utf-8") == re.sub("out.*\n", "", TABLE)


def test_a_study_holds_any_id():
    work = workload([dma(f"a{odd}b", "p", "m", 1) for odd in "é🚀\x1b\x7f\x85\u2028\uffff"])
    assert contents(load_workload("w.json", content=workload_json(work).encode())) == contents(work)
    assert "aéb" in workload_json(work)


def random_table(chance, rows):
    delimiter, keys = chance.choice(",;\t|"), chance.sample(["id", "src", "dst", "nbytes", "at (us)", "Note"], 6)
    lines = ["kept title ä"] * chance.randrange(2) + [delimiter.join(keys)]
    for row in rows:
        cells = row | {"at (us)": "2,5" if delimiter == ";" else "2.5", "Note": f'"of {row["id"]}{delimiter} ok"'}
        lines += [delimiter.join(cells[key] for key in keys), *chance.choice([[], [""], [f"# kept {len(lines)}"]])]
    return lines


def random_yaml(chance, rows):
    indent, is_flow = " " * chance.choice([0, 2, 4]), chance.random() < 0.25
    lines = ["# kept title ä", "transactions: [" if is_flow else "transactions:"]
    for row in rows:
        pairs, remark = [f"{key}: {value}" for key, value in row.items()], f"  # of {row['id']}"
        lines += chance.choice([[], [""], [f"{indent}# kept {len(lines)}"]])
        if is_flow:
            lines.append(f" {indent}{{{', '.join(pairs)}}}{',' * (row is not rows[-1])}{remark}")
        elif chance.random() < 0.5:
            lines.append(f"{indent}- {{{', '.join(pairs)}}}{remark}")
        else:
            pairs[chance.randrange(len(pairs))] += remark
            lines += [f"{indent}{'  ' if at else '- '}{pair}" for at, pair in enumerate(pairs)]
    return lines + [" ]"] * is_flow + chance.choice([[], ["# kept end"], ["description: kept text"]])


def random_json(chance, rows):
    return json.dumps({"description": "kept ä", "transactions": rows}, indent=chance.choice([None, 2])).splitlines()


@pytest.mark.parametrize(
    ("name", "random_lines"), [("w.csv", random_table), ("w.yaml", random_yaml), ("w.json", random_json)]
)
def test_any_run_of_edits_and_saves_reads_back_and_loses_nothing(name, random_lines):
    for seed in range(50):
        chance = random.Random(seed)
        rows = [{"id": f"r{at}", "src": "p", "dst": "m", "nbytes": "4 kB"} for at in range(chance.randrange(5))]
        line_end, encoding = chance.choice(["\n", "\r\n"]), chance.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
        lines = random_lines(chance, rows)
        content = (line_end.join(lines) + line_end * chance.randrange(2)).encode(encoding)
        work = load_workload(name, content=content)
        origins, untouched = [row["id"] for row in rows], {row["id"] for row in rows}
        for step in range(6):
            keys = chance.choice(
                [
                    {"at_ns": chance.choice([0.125, 1500, 1e-4, "1.234 ms", None])},
                    {"nbytes": chance.choice([1000, "1.5 KiB", "1.125 MiB"])},
                    {"id": f"n{step}", "delay_ns": 1.125},
                    {"type": "dma_read"},
                ]
            )
            position = chance.randrange(len(origins)) if origins else None
            if position is None or (action := chance.random()) < 0.3:
                work = added(work, f"a{step}", **{key: value for key, value in keys.items() if value})
                origins.append(None)
            elif action < 0.55:
                work = work.removing([position])
                untouched.discard(origins.pop(position))
            else:
                work = changed(work, position, **keys)
                untouched.discard(origins[position])
            if step == 5 or chance.random() < 0.4:
                content = workload_bytes(work, Path(name), Path(name), content)
        assert contents(load_workload(name, content=content)) == contents(work), seed
        text = content.decode(encoding)
        assert text.encode(encoding) == content, seed
        assert len(lines) == 1 or set(re.findall("\r?\n", text)) <= {line_end}, seed
        assert re.findall(r"kept \w+", text) == re.findall(r"kept \w+", "\n".join(lines)), seed
        if name != "w.json":
            assert re.findall(r"of (r\d)", text) == list(filter(None, origins)), seed
        if name == "w.csv":
            assert all(line in text.split(line_end) for line in lines for row in untouched if row in line), seed
