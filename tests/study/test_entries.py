"""Building a workload from Python."""

import pytest

from aisim_gui import InputError, Study


def test_entries_are_added_removed_and_saved(study, files, tmp_path):
    name = study.add_entry(generate="burst", src="s*", dst="m", nbytes="10 kB", after=["a", "b"])
    assert [each["id"] for each in study.transactions()] == ["a", "b", f"{name}.0", f"{name}.1"]
    assert study.makespan_ns == pytest.approx(210 + 210)
    study.remove_entries("a")
    assert study.makespan_ns == pytest.approx(110 + 210)
    study.save_workload(tmp_path / "mine.yaml")
    assert Study(files()[0], tmp_path / "mine.yaml").transactions() == study.transactions()
    study.undo()
    assert study.makespan_ns == pytest.approx(210 + 210)


def test_a_refused_entry_leaves_the_workload_as_it_was(study):
    with pytest.raises(InputError, match="no node 'n'"):
        study.add_entry(src="s0", dst="n", nbytes=1)
    with pytest.raises(InputError, match="no entry is called 'c'"):
        study.remove_entries("a", "c")
    assert [each["id"] for each in study.transactions()] == ["a", "b"]
