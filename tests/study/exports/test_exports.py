import csv
import json
import re
from html import escape
from html.parser import HTMLParser
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
from pytest import approx

from aisim_gui import Study
from aisim_gui.cli import main
from aisim_gui.spec.files.bundled import locate

SCRIPT = "<script>alert(1)</script>"


@pytest.fixture
def exported(files, tmp_path):
    chip = f"name: {SCRIPT}\n" + files.chip.replace("  m:", '  "<img src=x>": {kind: block}\n  m:')
    inputs = files(chip, f"id,src,dst,nbytes,at_ns\n=1+1,s0,m,10000,1000\n{SCRIPT},s1,m,10000,1000\n")

    def export(ending, *more, command="export"):
        assert main([command, *inputs, *more, "-o", str(tmp_path / f"out.{ending}")]) == 0
        return tmp_path / f"out.{ending}"

    return export


def test_a_trace_has_one_complete_event_for_each_transaction(exported):
    events = json.loads(exported("json").read_text())["traceEvents"]
    complete = [(each["name"], each["ts"], each["dur"], each["tid"]) for each in events if each["ph"] == "X"]
    assert complete == [("=1+1", 1, approx(0.21), 1), (SCRIPT, 1, approx(0.21), 2)]
    assert [each["args"]["GB/s"] for each in events if each["ph"] == "C" and each["name"] == "r->m"] == [100, 0]


def test_tables_keep_ids_as_text(exported):
    with exported("csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["id"], float(row["total_ns"]), row["longest_wait_at"]) for row in rows] == [
        ("'=1+1", 210, "r->m"),
        (SCRIPT, 210, "r->m"),
    ]
    assert pq.read_table(exported("parquet")).select(["id", "from", "formula_ns"]).to_pydict() == {
        "id": ["=1+1", SCRIPT],
        "from": ["s0", "s1"],
        "formula_ns": [110, 110],
    }


def test_a_report_stands_alone_and_keeps_ids_as_text(exported):
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append((tag, dict(attributes))), texts.append
    page.feed(exported("html", "--advice").read_text(encoding="utf-8"))
    assert not [tag for tag, attributes in tags if tag in ("script", "img", "link") or {"src", "href"} & {*attributes}]
    assert {SCRIPT, "<img src=x>", "Double the bandwidth of r → m", "−47.6%"} <= set(texts)


def test_a_report_has_the_notes_of_its_own_run(study, tmp_path):
    study.pin_note("on another design", "m")
    study.add_design("copy")
    study.pin_note(SCRIPT, 105)
    study.pin_note("too narrow", "r->m")
    study.export(tmp_path / "out.html")
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert "<td>r → m</td><td>too narrow</td>" in page and f"<td>105 ns [1]</td><td>{escape(SCRIPT)}" in page
    # 105 ns is half of the run, whose lanes span 170 to 960.
    assert "<path d='M565.0 0V" in page and "another design" not in page and SCRIPT not in page


def test_a_report_warns_of_a_misspelt_system_key(tmp_path):
    system = tmp_path / "mine.yaml"
    system.write_text(locate("h100_sxm", "system").read_text().replace("p2p_latency", "p2p_latncy"))
    (work := tmp_path / "work.yaml").write_text("transactions: [{type: all_reduce, nbytes: 1 MiB}]")
    Study(system, work).export(tmp_path / "api.html")
    assert main(["export", str(system), str(work), "-o", str(tmp_path / "cli.html")]) == 0
    for name in ("api.html", "cli.html"):
        assert re.search(r"class='warning'>mine.yaml:[^<]*p2p_latncy", (tmp_path / name).read_text(encoding="utf-8"))


def test_a_picture_as_svg_keeps_ids_as_text(exported, qapp):
    drawing = ElementTree.parse(exported("svg", "--panel", "timeline", command="render"))
    assert {"=1+1", SCRIPT} <= {each.text.strip() for each in drawing.iter("{http://www.w3.org/2000/svg}text")}


@pytest.mark.parametrize(
    ("name", "message"), [("out.pdf", "must end in"), ("work.csv", "is an input"), ("no/out.csv", "cannot be written")]
)
def test_a_bad_output_exits_2(files, tmp_path, capsys, name, message):
    assert main(["export", *files(), "-o", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("ending", ["json", "csv", "parquet", "html"])
def test_an_empty_run_can_be_exported(files, tmp_path, ending):
    Study(files()[0]).export(tmp_path / f"out.{ending}")
    assert (tmp_path / f"out.{ending}").stat().st_size
