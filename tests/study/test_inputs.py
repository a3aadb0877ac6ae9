"""A study's named designs and workloads. Times are a head of 10 ns, and then 10 or 20 kB at the narrow link's rate."""

import random
from pathlib import Path

import pytest

from aisim_gui import InputError, Study
from aisim_gui.study.session import Session
from aisim_gui.study.storage.views import Views
from aisim_gui.workers.runner import InlineRunner

ONE = "transactions: [{id: a, src: s0, dst: m, nbytes: 10000}]"
EXPECTED_NS = {("chip", "work"): 210, ("chip", "one"): 110, ("wide", "work"): 110, ("wide", "one"): 60}


def makespans_ns(study):
    found = {}
    for design in study.designs:
        for workload in study.workloads:
            study.open(design, workload)
            found[design, workload] = study.makespan_ns
    return found


@pytest.fixture
def two_by_two(study):
    study.add_design("wide")
    study.set("r->m:bw_gbs=200")
    study.add_workload("one", text=ONE)
    return study


def test_any_pair_runs_and_all_come_back_from_a_file_with_the_same_pair_open(two_by_two, tmp_path):
    assert makespans_ns(two_by_two) == EXPECTED_NS
    two_by_two.open("wide", "work")
    two_by_two.save(tmp_path / "all.aisim")
    for own_file in ("chip.yaml", "work.csv"):
        (tmp_path / own_file).unlink()
    again = Study(tmp_path / "all.aisim")
    assert (again.makespan_ns, again._session.inputs.design_name) == (110, "wide")
    assert makespans_ns(again) == EXPECTED_NS and not again._session.files.unsaved.anything


def test_undo_returns_to_the_design_that_was_edited_and_brings_back_a_removed_one(two_by_two):
    study, inputs = two_by_two, two_by_two._session.inputs
    study.set("r->m:bw_gbs=400")
    study.open("chip", "work")
    study.undo()
    assert (inputs.design_name, inputs.workload_name, study.makespan_ns) == ("wide", "one", 60)
    study.remove("design", "wide")
    assert (study.designs, study.makespan_ns) == (["chip"], 110)
    study.undo()
    assert makespans_ns(study) == EXPECTED_NS


def test_a_copy_has_its_own_name_and_file_and_the_original_stays(two_by_two, files, tmp_path):
    two_by_two.add_design("named", text="name: old\n" + files.chip)
    two_by_two.rename("design", "named", " fast: #1 ")
    assert two_by_two.designs[-1] == "fast: #1" and two_by_two._session.runs.chip.topology.name == "fast: #1"
    with pytest.raises(InputError):
        two_by_two.save(tmp_path / "chip.yaml")
    assert (tmp_path / "chip.yaml").read_text() == files.chip


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda study: study.open("wid"), "no design is called 'wid'.*wide"),
        (lambda study: study.add_design("chip"), "already called 'chip'"),
        (lambda study: study.rename("workload", "one", " "), "1 to 80"),
        (lambda study: study.add_design("x", text=ONE), "is not a design"),
        (lambda study: study.add_design("x", text="nodes: {a: {kind: hmb}}"), "hmb"),
        (lambda study: study.add_workload("x", "no_such_file.yaml"), "no_such_file"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(two_by_two, act, message):
    with pytest.raises(InputError, match=message):
        act(two_by_two)
    assert makespans_ns(two_by_two) == EXPECTED_NS


def test_the_last_design_cannot_be_removed(study):
    with pytest.raises(InputError, match="needs a design"):
        study.remove("design", "chip")


def test_several_files_open_together_and_later_ones_join_them(files, tmp_path):
    (wide := tmp_path / "wide.yaml").write_text(files.chip.replace("bw_gbs: 100", "bw_gbs: 200"))
    (one := tmp_path / "one.yaml").write_text(ONE)
    study = Study(*files(), wide, one)
    store = study._session.files
    assert makespans_ns(study) == EXPECTED_NS and not store.unsaved.anything
    store.open([tmp_path / "chip.yaml"])
    assert (study.designs, study.makespan_ns) == (["chip", "wide"], 110)
    store.open(["five_node"])
    assert (study.designs, study.workloads) == (["chip", "wide", "five_node"], ["work", "one"])


def test_a_design_takes_in_changes_to_its_own_file_and_to_no_other(two_by_two, files, tmp_path):
    Path(tmp_path / "chip.yaml").write_text(files.chip.replace("overhead_ns: 10", "overhead_ns: 30"))
    store = two_by_two._session.files
    store.reload()
    assert two_by_two.makespan_ns == 60
    two_by_two.open("chip")
    assert store.changed()
    store.reload()
    assert two_by_two.makespan_ns == 130


@pytest.mark.parametrize(("edit", "designs"), [((), ["mine"]), (("noc->hbm:bw_gbs=50",), ["five_node", "mine"])])
def test_a_new_chip_replaces_an_example_unless_the_user_has_edited_it(files, edit, designs):
    session = Session(InlineRunner())
    session.files.open(["five_node"])
    if edit:
        session.document.set(*edit)
    session.inputs.new_design("mine", files.chip, ONE)
    assert list(session.inputs.designs) == designs and session.files.unsaved.anything
    if not edit:
        assert session.runs.result.makespan_ns == 110
    session.document.undo()
    assert (list(session.inputs.designs), list(session.inputs.workloads)) == (["five_node"], ["five_node_tour"])


def test_closing_a_study_asks_first(two_by_two):
    session = two_by_two._session
    session.files.ask_before_discarding(lambda: False)
    session.files.close_study()
    assert two_by_two.designs == ["chip", "wide"]
    session.files.ask_before_discarding(lambda: True)
    session.files.close_study()
    assert two_by_two.designs == ["chiplet"] and not session.files.unsaved.anything


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_never_reach_another_design_or_workload(files, tmp_path, seed):
    """A plain model follows along: each design's bandwidth, each workload's transfers, and a stack for undo."""
    choose, session = random.Random(seed), Session(InlineRunner())
    session.files.open(files())
    inputs, document = session.inputs, session.document
    state, earlier = {"design": {"chip": 100}, "workload": {"work": 2}}, []
    for step in range(40):
        kind = choose.choice(list(state))
        name = inputs.design_name if kind == "design" else inputs.workload_name
        action = choose.choice(["edit", "edit", "copy", "rename", "remove", "open", "open", "undo", "reopen"])
        before = {each: dict(values) for each, values in state.items()}
        if action == "edit" and kind == "design":
            state[kind][name] = 101 + step
            document.set(f"r->m:bw_gbs={101 + step}")
        elif action == "edit":
            state[kind][name] += 1
            document.add({"src": "s0", "dst": "m", "nbytes": 10000})
        elif action == "copy":
            state[kind][f"n{step}"] = state[kind][name]
            inputs.duplicate(kind, name=f"n{step}")
        elif action == "rename":
            state[kind][f"n{step}"] = state[kind].pop(name)
            inputs.rename(kind, name, f"n{step}")
        elif action == "remove" and len(state[kind]) > 1:
            del state[kind][gone := choose.choice(list(state[kind]))]
            inputs.remove(kind, gone)
        elif action == "open":
            inputs.open(**{kind: choose.choice(list(state[kind]))})
        elif action == "undo" and earlier:
            state = before = earlier.pop()
            document.undo()
        elif action == "reopen":
            session.files.save_study(tmp_path / "all.aisim", Views())
            session.files.open([tmp_path / "all.aisim"])
            earlier = []
            assert not session.files.unsaved.anything
        earlier += [before] * (state != before)
        assert (set(inputs.designs), set(inputs.workloads)) == (set(state["design"]), set(state["workload"]))
        nbytes = 10000 * state["workload"][inputs.workload_name]
        assert session.runs.current.result.makespan_ns == pytest.approx(
            10 + nbytes / state["design"][inputs.design_name]
        )


def test_notes_follow_a_rename_go_with_their_workload_and_are_stored(two_by_two, tmp_path):
    study = two_by_two
    study.pin_note("the  array", "r->m")
    study.pin_note("done", 60)
    for text, at in (("x", "nowhere"), ("x", float("nan")), (" ", "m"), ("x" * 501, "m")):
        with pytest.raises(InputError):
            study.pin_note(text, at)
    study.rename("design", "wide", "fast")
    study.save(tmp_path / "all.aisim")
    again = Study(tmp_path / "all.aisim")
    on_part = {"text": "the array", "design": "fast", "part": "r->m"}
    assert again.pinned_notes() == [on_part, {"text": "done", "design": "fast", "workload": "one", "time_ns": 60}]
    again.remove("workload", "one")
    assert again.pinned_notes() == [on_part]


@pytest.mark.parametrize("name", ["plan b", "null", "a: b # c"])
@pytest.mark.parametrize(
    "text",
    [
        "# A chip\nnodes:\n  s0: &same {kind: pe_dma}\n  s1: *same\n",
        '{"nodes": {"s0": {"kind": "pe_dma"}}}',
        "---\r\n  nodes:\r\n    s0:\r\n      kind: pe_dma\r\n",
    ],
)
def test_a_design_without_a_name_key_gains_one(name, text):
    session = Session(InlineRunner())
    session.files.open(["five_node"])
    session.inputs.new_design(name, text)
    assert session.runs.chip.topology.name == name
