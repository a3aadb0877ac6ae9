"""Text as Excel, Notepad and PowerShell save it, and text that must not control a terminal."""

import codecs
import json
import subprocess
import sys

import pytest
from building import assert_problems, problems

from aisim_gui.cli.entry import main
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.files.text import decode_text, encode_like

ENCODERS = {
    "UTF-8": str.encode,
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16 LE": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "UTF-16 BE": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
}
CHIP = {
    "nodes": {"größe": {"kind": "pe_dma", "overhead_ns": "2 µs"}, "m": {"kind": "hbm"}},
    "links": [{"src": "größe", "dst": "m"}],
}
FILES = {
    "chip.json": (json.dumps(CHIP, ensure_ascii=False, indent=1), "a topology of 2 nodes"),
    "work.yaml": ("transactions:\n- {src: größe, dst: m, nbytes: 1, at_ns: 1 µs}\n", "1 transaction on chip"),
    "work.csv": ("src;dst;nbytes;at (µs)\ngröße;m;1;1,5\n", "1 transaction on chip"),
    "times.txt": ("gemm_dtype\tm\tn\tk\tlatency (µs)\nfp8\t1\t2\t3\t4\n", "1 measurement for the gemm table"),
    "tour.yaml": ("name: Größe\nsteps: [{say: 2 µs}]\n", "a tour of 1 step"),
    "figures.yaml": (
        "collectives:\n- {type: all_reduce, ranks: 2, usable_bw_gbs: 1, route_bw_gbs: 2, step_latency_ns: 1 µs}\n",
        "a calibration of 1 row",
    ),
}


@pytest.mark.parametrize("encoding", ENCODERS)
def test_every_kind_of_file_opens(tmp_path, capsys, encoding):
    for name, (text, _) in FILES.items():
        (tmp_path / name).write_bytes(ENCODERS[encoding](text.replace("\n", "\r\n")))
    assert main(["check", *(str(tmp_path / name) for name in FILES)]) == 0
    assert_problems(capsys.readouterr().out.splitlines(), *(summary for _, summary in FILES.values()))


@pytest.mark.parametrize("text", ["µ", "a→b", "é€×", "id\n×××××××\n", "\x1b[1mä", "# coding: cp1252\nä", "漢字 µs"])
def test_valid_utf_8_is_never_taken_for_another_encoding(text):
    assert decode_text(text.encode(), "f") == text


@pytest.mark.parametrize("text", ["", "2 µs\r\n", "x" * 100_000 + "µ", "“größe” – 5 €"], ids=len)
@pytest.mark.parametrize("encoding", ENCODERS)
def test_text_decodes_as_it_was_written(encoding, text):
    assert decode_text(ENCODERS[encoding](text), "f") == text


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ENCODERS)
def test_edited_text_keeps_its_encoding_and_line_ends(encoding, line_end):
    encode = ENCODERS[encoding]
    assert encode_like("ö\nb\n", encode(f"ä{line_end}")) == encode(f"ö{line_end}b{line_end}")


def test_a_character_that_windows_1252_lacks_makes_the_file_utf_8():
    assert encode_like("ä→", b"\xe4") == "ä→".encode("utf-8-sig")


@pytest.mark.parametrize(
    ("content", "message"), [(b"a\0b", "is not UTF-8"), (b"\x81\x8d", "is not UTF-8"), (b"PK\3\4\0\0", "packed file")]
)
def test_what_is_not_text_is_refused(content, message):
    assert_problems(problems(decode_text, content, "f"), f"f: … {message}")


@pytest.mark.parametrize("head", ['{"a": "%s", "b": "µ"}', "a: %s\nb: µ"], ids=["JSON", "YAML"])
def test_a_large_document_is_decoded_too(head):
    assert parse_document((head % ("x" * 300_000)).encode("utf-16"), "f")["b"] == "µ"


@pytest.mark.skipif(sys.platform == "win32", reason="it has no /dev/stdin")
def test_a_table_in_a_pipe_is_known_by_its_header():
    table = "Transactions of May\nsrc\tdst\tnbytes\ndma0\thbm\t1\n"
    command = [sys.executable, "-m", "aisim_gui", "check", "five_node", "/dev/stdin"]
    done = subprocess.run(command, input=table.encode("utf-16"), capture_output=True, check=True)
    assert b"1 transaction on five_node" in done.stdout


def test_check_shows_control_characters_escaped(tmp_path, capsys):
    (chip := tmp_path / "chip.yaml").write_text('name: "c\\e[2J"\nnodes: {"m\\e[2J": {kind: hbm}}')
    (good := tmp_path / "good.yaml").write_text("transactions: []")
    (bad := tmp_path / "bad.yaml").write_text('transactions: [{src: x, dst: y, nbytes: 1}, {"k\\e": 1}]')
    assert main(["check", str(chip), str(good), str(bad)]) == 2
    out, err = capsys.readouterr()
    assert r"c\x1b[2J" in out and r"m\x1b[2J" in err and r"k\x1b" in err
    assert "\x1b" not in out + err
