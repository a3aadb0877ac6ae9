import csv
import json
import shutil
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest
from pytest import approx

from aisim_gui import InputError, Study
from aisim_gui.cli import main
from aisim_gui.operators import Pricer
from aisim_gui.spec.operators import Gemm
from aisim_gui.spec.system import load_system

SCRIPT = "<script>alert(1)</script>"


def elsewhere(study, tmp_path):
    """The study, opened after all that it was made from has gone."""
    study.save(tmp_path / "all.aisim")
    for path in set(tmp_path.iterdir()) - {tmp_path / "all.aisim"}:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return Study(tmp_path / "all.aisim")


def test_a_study_holds_inputs_edits_runs_and_the_sweep(study, tmp_path):
    study.set("r->m:bw_gbs=50")
    study.keep("slow")
    study.set("r->m:bw_gbs=200")
    points = study.sweep("m:overhead_ns=0,-1")
    again = elsewhere(study, tmp_path)
    assert (again.makespan_ns, again.compare()["before_ns"], again.compare("as opened")["before_ns"]) == approx(
        (110, 410, 210)
    )
    assert [point.as_json() for point in again._session.results.sweep.points.values()] == points
    assert "# the narrow one" in again._session.document.design.text and not again._session.files.unsaved.anything


def test_a_system_brings_its_tables(tmp_path):
    (tables := tmp_path / "far/gemm/trtllm/1").mkdir(parents=True)
    (tables / "gemm_perf.csv").write_text("gemm_dtype,m,n,k,latency\nbfloat16,8,8,8,0.5\n")
    (tmp_path / "own").mkdir()
    (tmp_path / "own/gpu.yaml").write_text(
        "data_dir: ../far\ngpu: {mem_bw: 1e12, bfloat16_tc_flops: 1e14}\n"
        "node: {num_gpus_per_node: 2, intra_node_bw: 1e11, inter_node_bw: 1e10}\n"
    )
    study = Study(tmp_path / "own/gpu.yaml", gpus=4)
    again = elsewhere(study, tmp_path)
    assert again.transactions() == study.transactions()
    assert Pricer(load_system(again._session.document.design.path)).price(Gemm(m=8, n=8, k=8)).latency_ms == 0.5


def test_another_tools_file_and_its_edits_come_along(tmp_path):
    (tmp_path / "net.yml").write_text("topology: [Ring]\nnpus_count: [4]\nbandwidth: [50]\nlatency: [500]\n")
    study = Study(tmp_path / "net.yml")
    study.set("*->*:latency_ns=3")
    assert (
        elsewhere(study, tmp_path)._session.runs.chip.topology.flat_form()["links"]
        == study._session.runs.chip.topology.flat_form()["links"]
    )


def test_a_study_saved_in_the_middle_of_a_mistake_keeps_it(study, tmp_path):
    study._session.document.set_text("nodes: [")
    study.save(tmp_path / "all.aisim")
    study._session.files.open([tmp_path / "all.aisim"])
    assert (
        study._session.document.design.text == "nodes: [" and "not valid YAML" in study._session.jobs.problems[0].cause
    )
    assert len(study._session.runs.chip.topology.nodes) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest | {"format": 2, "more": 1}, "format 2 is newer than this aisim"),
        (
            lambda manifest: manifest | {"present": manifest["present"] | {"workload": "../../work.csv"}},
            "has no member",
        ),
        (lambda manifest: [1], "damaged"),
        (lambda manifest: {}, "present: is required"),
    ],
)
def test_a_study_that_cannot_be_read_says_why(study, tmp_path, change, message):
    study.save(tmp_path / "good.aisim")
    with zipfile.ZipFile(tmp_path / "good.aisim") as good, zipfile.ZipFile(tmp_path / "bad.aisim", "w") as bad:
        for name in good.namelist():
            bad.writestr(
                name, json.dumps(change(json.loads(good.read(name)))) if name == "study.json" else good.read(name)
            )
    with pytest.raises(InputError, match=message):
        Study(tmp_path / "bad.aisim")


def test_a_study_cut_short_is_refused(study, tmp_path):
    study.save(path := tmp_path / "all.aisim")
    assert main(["check", str(path)]) == 0
    path.write_bytes(path.read_bytes()[:-40])
    assert main(["check", str(path)]) == 2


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
