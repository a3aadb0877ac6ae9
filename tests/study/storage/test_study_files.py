import json
import shutil
import zipfile

import pytest
from pytest import approx

from aisim_gui import InputError, Study
from aisim_gui.cli import main
from aisim_gui.operators import Pricer
from aisim_gui.spec.operators import Gemm
from aisim_gui.spec.system import load_system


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
