import json
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import InputError, Study, load_topology
from aisim_gui.design.merging import merged


def saved(study, tmp_path):
    study.save(tmp_path / "chip.yaml")
    return (tmp_path / "chip.yaml").read_bytes()


def test_halving_the_narrowest_link_doubles_the_drain_and_undo_takes_it_back(study):
    study.set("r->m:bw_gbs=50")
    assert study.makespan_ns == approx(410)
    study.undo()
    assert study.makespan_ns == approx(210)
    study.redo()
    assert study.makespan_ns == approx(410)


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ("params:wide=50 GB/s", "400 GB/s", "50 GB/s"),
        ("m->r:bw_gbs=50", "bw_gbs: 100}", "bw_gbs: 50}"),
        ("m:overhead_ns=1 us", "10  #", "1 us  #"),
        ("m:slots=2", "# the array\n", "# the array\n    slots: 2\n"),
        ("~s0:channels=3", "count: 2}", "count: 2, channels: 3}"),
        ("s0:channels=3", "narrow one\n", 'narrow one\n\nchanges:\n  - "s0:channels=3"\n'),
    ],
)
@pytest.mark.parametrize("encoded", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_saving_changes_one_value_and_nothing_else(files, tmp_path, change, old, new, encoded):
    chip = files.chip.replace("Two senders", "Två sändare 🚀")
    study = Study(*files(encoded(chip)))
    study.set(change)
    assert saved(study, tmp_path) == encoded(chip.replace(old, new))


def test_a_later_edit_wins_wherever_the_earlier_one_was_written(study, tmp_path):
    study.set("s0:overhead_ns=1")
    study.set("s0:overhead_ns=2")
    assert saved(study, tmp_path).count(b"s0:") == 1
    study.set("~s1:overhead_ns=7")
    assert study.makespan_ns == approx(217)


def test_what_an_anchor_shares_stays_as_it_is(files):
    study = Study(*files("nodes: {s0: &one {kind: pe_dma}, s1: *one, m: {kind: hbm}}\nlinks: [{src: 's*', dst: m}]"))
    study.set("s0:overhead_ns=9")
    assert [each["total_ns"] for each in study.transactions()] == [9, 0]


def test_json_stays_json(files, tmp_path):
    study = Study(*files(json.dumps(load_topology(files()[0]).flat_form(), indent=1)))
    study.set("r->m:bw_gbs=50", "r:slots=1")
    assert json.loads(saved(study, tmp_path))["links"][-1]["bw_gbs"] == "50"


def test_adding_failing_and_removing(study, tmp_path):
    study.set("+spare:kind=router", "+r->spare:latency_ns=40", "+spare->m:bw_gbs=400")
    assert study.makespan_ns == approx(210)
    study.set("r->m:failed=true")
    assert (study.makespan_ns, study.transactions()[0]["path"]) == (approx(100), ["s0", "r", "spare", "m"])
    saved(study, tmp_path)
    assert Study(tmp_path / "chip.yaml", tmp_path / "work.csv").makespan_ns == approx(100)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("nothing*:bw_gbs=1", "no node matches"),
        ("params:wdie=1", "did you mean 'wide'"),
        ("r->m:bw_gbs=0", "must be more than zero"),
        ("+m:kind=hbm", "is a node already"),
        ("+m->r:bw_gbs=1", "joined already"),
        ("r:failed=true", "unreachable"),
        ("m:removed=true", "no node 'm'"),
    ],
)
def test_a_bad_change_changes_nothing(study, files, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        study.set("r:overhead_ns=5", change)
    assert (study.makespan_ns, saved(study, tmp_path)) == (approx(210), files.chip.encode())


def test_a_mistake_under_changes_has_its_line(files):
    with pytest.raises(InputError, match=r"chip\.yaml:15: no node matches 'x'"):
        Study(*files(files.chip + "changes:\n  - m:slots=1\n  - x:slots=1\n"))


def test_a_systems_figures_and_its_links_both_change():
    study = Study("h100_sxm", gpus=2)
    study.set("node:intra_node_bw=100e9", "*.gpu0:overhead_ns=5")
    chip = study._session.runs.chip.topology
    assert (chip.links[0].spec.bw_gbs, chip.nodes["node0.gpu0"].spec.overhead_ns) == (100, 5)


def test_a_comparison_has_the_change_and_each_delta(study):
    study.set("r->m:bw_gbs=200")
    found = study.compare()
    assert found["changes"] == ["r->m: bw_gbs 100 → 200"]
    assert [(row["name"], row["delta_ns"]) for row in found["transactions"] + found["places"]] == [
        ("a", -100),
        ("b", -100),
        ("r->m", -100),
    ]
    study.keep("fast")
    assert (study.compare()["before_ns"], study.compare("as opened")["before_ns"]) == approx((110, 210))


def test_another_editors_changes_join_unsaved_ones(study, files, tmp_path):
    session, path = study._session, Path(tmp_path / "chip.yaml")
    study.set("r->m:bw_gbs=50")
    path.write_text(files.chip.replace("overhead_ns: 10", "overhead_ns: 30"))
    session.files.reload()
    assert (study.makespan_ns, session.files.unsaved.design) == (approx(430), True)
    path.write_text(files.chip.replace("bw_gbs: 100", "bw_gbs: 7"))
    session.files.reload()
    assert study.makespan_ns == approx(430) and "Your version stays" in session.jobs.problems[0].cause


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("Abc", "abC", "AbC"),
        ("ac", "abcd", "acd"),
        ("aBc", "aBcd", "aBcd"),
        ("aXc", "aYc", None),
        ("abxc", "abyc", None),
    ],
)
def test_merging_lines(ours, theirs, both):
    def lines(letters):
        return letters and "".join(f"{letter}\n" for letter in letters).encode()

    assert merged(lines("abc"), lines(ours), lines(theirs), "chip.yaml") == lines(both)


@pytest.mark.parametrize("ending", ["", "\n\n# the end\n", "\n# more\nname: mine\n"])
def test_a_workload_saved_in_place_keeps_its_comments(files, tmp_path, ending):
    text = """# Mine.
transactions:
  # The first.
  - {id: a,  src: s0, dst: m, nbytes: 1 KiB}  # small
  - {id: gone, src: s0, dst: m, nbytes: 1}

  # The second.
  - id: b
    src: s1   # the other
    dst: m
    nbytes: 2"""
    (path := tmp_path / "work.yaml").write_text(text + ending)
    session = Study(files()[0], path)._session
    session.document.change(0, {"src": "s0", "dst": "m", "nbytes": 5})
    session.document.remove([1])
    session.document.add({"id": "c", "type": "barrier"})
    session.files.save_workload(path)
    expected = text.replace("1 KiB", "5").replace("  - {id: gone, src: s0, dst: m, nbytes: 1}\n", "")
    assert path.read_text() == expected + "\n  - id: c\n    type: barrier" + ending
