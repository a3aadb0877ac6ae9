"""What users stored with format 1 opens whole. These files are never remade: a new format adds a folder."""

from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import Study
from aisim_gui.cli import main
from aisim_gui.kernels.ledger import read_ledger
from aisim_gui.study.session import Session
from aisim_gui.workers.runner import InlineRunner

STORED = Path(__file__).with_name("format_1")


@pytest.mark.parametrize("workload", ["workload.yaml", "workload.csv"])
def test_a_topology_and_its_workloads(workload):
    # Two transfers of 10 kB share the 50 GB/s that `changes` leaves, after a head of 10 ns; a third follows alone.
    assert [each["total_ns"] for each in Study(STORED / "topology.yaml", STORED / workload).transactions()] == approx(
        [410, 410, 210]
    )


def test_a_study(tmp_path):
    study = Study(STORED / "study.aisim")
    assert (study.makespan_ns, study.compare("as opened")["before_ns"]) == approx((320, 620))
    session = study._session
    # Another build ran its sweep, so the points stay as saved until they have run again.
    assert session.results.sweep is None and session.results.sweeps.axes[0].values == ("0", "-1")
    study.save(tmp_path / "again.aisim")
    for each in (session, Study(tmp_path / "again.aisim")._session):
        assert [
            point.makespan_ns for point in each.results.sweeps.as_saved_for(each.document.revision)[0].points.values()
        ] == [
            300,
            None,
        ]
    study.export(tmp_path / "report.html")
    assert [point.makespan_ns for point in session.results.sweep.points.values()] == [approx(300), None]
    assert (study._session.files.views.panel, study._session.files.views.pins) == ("compare", ("a",))


def test_a_ledger():
    ledger = read_ledger(STORED / "ledger.jsonl")
    assert [(each.claim, each.result, len(each.evidence.cases)) for each in ledger.records] == [
        ("max_absolute", "pass", 5),
        ("max_relative", "fail", 5),
    ]


@pytest.mark.parametrize("name", ["topology.yaml", "workload.yaml", "tour.yaml", "operators.yaml", "calibration.yaml"])
def test_each_opens_and_a_newer_one_is_refused_with_that_reason(name, tmp_path, capsys):
    assert main(["check", str(STORED / name)]) == 0
    (tmp_path / name).write_text((STORED / name).read_text().replace("format: 1", "format: 2\nnew_key: 1"))
    assert main(["check", str(tmp_path / name)]) == 2
    assert (
        capsys.readouterr()
        .err.strip()
        .endswith("format 2 is newer than this aisim, which reads format 1; upgrade aisim")
    )


def test_a_study_whose_chip_has_blank_figures():
    study = Study(STORED / "blanks.aisim")
    assert study.makespan_ns == approx(10 + 1000 / 100)
    assert "slots: null   # to be decided" in study._session.document.design.text


def test_a_study_whose_chip_is_refused_today_opens_to_be_mended():
    session = Session(InlineRunner())
    session.files.open([STORED / "wrong_unit.aisim"])
    assert "did you mean" in session.jobs.problems[0].cause and session.runs.result is None
    session.document.set_text(session.document.design.text.replace("3350", "3350 GB/s"))
    assert session.runs.result.makespan_ns == approx(1000 / 100)


def test_a_stored_question_keeps_its_own_figures_and_not_a_copy_of_the_chips():
    session = Study(STORED / "edited_system.aisim")._session
    assert "6.7 TB/s" in session.document.design.text and session.files.views.question.overrides == ("gpu:power=500",)
