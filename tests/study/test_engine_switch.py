"""Switching a whole study between the flow engine and the packet engine."""

from aisim_gui import Study
from aisim_gui.experiments.designs.wording import conclusion
from aisim_gui.experiments.sweeps.sweep_point import SweepInput


def switch(study, engine):
    study._session.document.set_engine(engine)


def engines(study):
    return {row["name"]: row["runs"][0]["engine"] for row in study.table()}


def has_routers(study):
    return study._session.runs.result.trace.routers is not None


def test_every_design_switches_in_one_undo_step_and_no_text_changes(study):
    study.add_design("wide")
    texts = [design.content for design in study._session.inputs.designs.values()]
    switch(study, "packets")
    assert has_routers(study) and engines(study) == {"chip": "packets", "wide": "packets"}
    assert [design.content for design in study._session.inputs.designs.values()] == texts
    study.undo()
    assert not has_routers(study) and engines(study) == {"chip": "flows", "wide": "flows"}


def test_later_designs_inherit_the_engine_and_a_saved_study_keeps_it(study, tmp_path):
    text = (tmp_path / "chip.yaml").read_text()
    (tmp_path / "other.yaml").write_text(text)
    switch(study, "packets")
    study.add_design("copy")
    study.add_design("file", tmp_path / "other.yaml")
    study.add_design("typed", text=text)
    study.save(tmp_path / "all.aisim")
    assert engines(Study(tmp_path / "all.aisim")) == dict.fromkeys(("chip", "copy", "file", "typed"), "packets")


def test_a_sweep_runs_on_the_switched_engine_unless_it_varies_the_engine(study):
    switch(study, "packets")
    revision = study._session.document.revision
    varied = SweepInput.of(revision.design, revision.workload)
    assert (varied.topology([]).engine, varied.topology(["system:engine=flows"]).engine) == ("packets", "flows")


def test_only_an_edit_of_the_engine_key_replaces_the_switch(study, tmp_path):
    session, path = study._session, tmp_path / "chip.yaml"
    switch(study, "packets")
    path.write_text(path.read_text() + "# engine: flows\n")
    session.files.reload()
    assert has_routers(study) and not session.files.unsaved.design
    path.write_text(path.read_text() + "changes: [system:engine=flows]\n")
    session.files.reload()
    assert not has_routers(study)
    switch(study, "packets")
    study.set("system:engine=flows")  # which the file says already
    assert not has_routers(study)
    switch(study, "flows")
    session.document.set_text(session.document.design.text.replace("engine=flows", "engine=packets"))
    assert has_routers(study)


def test_a_table_says_when_its_designs_ran_on_different_engines(study):
    study.add_design("wide")
    study.set("system:engine=packets")
    study.table()
    said = conclusion(study._session.results.design_table)
    assert said.startswith("The engines differ: wide ran on packets, and the rest on flows. ")
