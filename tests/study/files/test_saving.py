"""Every write goes through one guarded path."""

import json
import os
import stat
import threading

import pytest
import yaml
from pytest import approx

from aisim_gui import InputError, Study
from aisim_gui.cli import main
from aisim_gui.design.merging import merged
from aisim_gui.spec.files.writing import write_text
from aisim_gui.study.files import tracker
from aisim_gui.study.storage import writer
from aisim_gui.study.storage.views import Views


def test_two_writers_of_a_study_do_not_overwrite_each_other(study, tmp_path):
    study.save(path := tmp_path / "s.aisim")
    first, second = Study(path), Study(path)
    first.set("r->m:bw_gbs=50")
    first.save(path)
    first.save(path)
    (tmp_path / "link.aisim").symlink_to(path)
    for stale, name in ((second, path), (study, path), (second, tmp_path / "link.aisim")):
        with pytest.raises(InputError, match="changed by another program"):
            stale.save(name)
    assert Study(path).makespan_ns == approx(410)


def test_a_colleagues_change_of_the_same_size_and_time_is_noticed_and_a_mere_touch_is_not(files):
    chip, work = files()
    study, before = Study(chip, work), os.stat(chip)  # noqa: PTH116
    study.set("m:slots=2")
    files(files.chip.replace("the array", "our array"))
    os.utime(chip, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="changed by another program"):
        study.save(chip)
    files()
    study.save(chip)
    assert Study(chip, work).makespan_ns == approx(210)


def test_no_save_replaces_an_open_file_of_another_kind(study, files, tmp_path):
    chip, work = (tmp_path / name for name in ("chip.yaml", "work.csv"))
    saves, before = study._session.files, (chip.read_bytes(), work.read_bytes())
    os.link(work, tmp_path / "alias.csv")
    for attempt, cause in (
        (lambda: saves.save_study(chip, Views()), "is an input"),
        (lambda: saves.save_study(tmp_path / "v1.2", Views()), "end the name in .aisim"),
        (lambda: saves.save_workload(chip), "is an input"),
        (lambda: saves.save_workload(tmp_path / "work.aisim"), "only a whole study"),
        (lambda: study.save(tmp_path / "chip.csv"), "opened as a workload"),
        (lambda: study.export(tmp_path / "alias.csv"), "is an input"),
    ):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert (chip.read_bytes(), work.read_bytes()) == before and len(list(tmp_path.iterdir())) == 3


def test_what_would_be_too_large_to_open_is_not_saved(study, tmp_path, monkeypatch):
    study.save(path := tmp_path / "s.aisim")
    for module, limit in ((tracker, "MAX_FILE_BYTES"), (writer, "MAX_UNPACKED_BYTES")):
        with monkeypatch.context() as patched, pytest.raises(InputError, match="past the limit"):
            patched.setattr(module, limit, 100)
            study.save(path)
    assert Study(path).makespan_ns == approx(210)


def test_a_workload_at_the_size_limit_opens_from_its_study(files, tmp_path, monkeypatch):
    work = "id,src,dst,nbytes\n" + "".join(f"{'ж' * 100}{row},s0,m,64\n" for row in range(100))
    monkeypatch.setattr("aisim_gui.spec.files.documents.MAX_FILE_BYTES", len(work.encode()))
    study = Study(*files(work=work))
    study.save(tmp_path / "big.aisim")
    assert Study(tmp_path / "big.aisim").transactions() == study.transactions()


@pytest.mark.skipif(not hasattr(os, "getgroups") or (os.getuid() and len(os.getgroups()) < 2), reason="one group")
def test_a_teams_file_keeps_its_group_and_mode(tmp_path):
    (path := tmp_path / "team.yaml").write_text("old")
    group = next((each for each in os.getgroups() if each != os.getgid()), 4321)
    os.chown(path, -1, group)
    path.chmod(0o660)
    os.utime(path, (0, 0))
    write_text(path, "new")
    after = path.stat()
    assert (after.st_gid, stat.S_IMODE(after.st_mode), path.read_text()) == (group, 0o660, "new") and after.st_mtime


def test_a_loop_of_links_gives_one_line_and_no_litter(tmp_path, capsys):
    (loop := tmp_path / "out.csv").symlink_to(loop)
    assert main(["export", "five_node", "five_node_tour", "-o", str(loop)]) == 2
    assert capsys.readouterr().err == f"{loop}: cannot be written: Too many levels of symbolic links\n"
    assert list(tmp_path.iterdir()) == [loop]


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    read = []
    (reader := threading.Thread(target=lambda: read.append(pipe.read_text()), daemon=True)).start()
    write_text(pipe, "through")
    reader.join(10)
    assert read == ["through"] and pipe.is_fifo()


def test_a_saved_workload_names_a_chip_only_if_that_file_holds_it(tmp_path):
    def named():
        study._session.files.save_workload(path := tmp_path / f"work{len(list(tmp_path.iterdir()))}.yaml")
        return yaml.safe_load(path.read_text()).get("topology")

    study = Study("mesh", "mesh_tour")
    assert named() == "mesh"
    study.set("params:link_bw=10")
    assert named() is None
    study._session.files.save_topology(tmp_path / "flat.yaml", flat=True)
    assert named() == "flat.yaml"
    study.save(tmp_path / "mesh")
    assert named() == "./mesh"
    assert Study(study._session.document.draft.path).makespan_ns == study.makespan_ns != Study("mesh").makespan_ns


def test_a_tables_notes_outlast_a_study(files, tmp_path):
    work = "Layer 1\nid;src;dst;nbytes;note\n# rev B\na;s0;m;10 kB;weights\n"
    study = Study(*files(work=work))
    study._session.document.add({"id": "b", "src": "s1", "dst": "m", "nbytes": 64})
    study.save(tmp_path / "s.aisim")
    Study(tmp_path / "s.aisim")._session.files.save_workload(tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == work + "b;s1;m;64;\n"


def test_files_whose_names_are_no_text_go_into_a_study(files, tmp_path):
    chip, work = (os.fsdecode(os.fsencode(tmp_path) + name) for name in (b"/\xe9.yaml", b"/\xe9.csv"))
    for old, new in zip(files(), (chip, work), strict=True):
        os.rename(old, new)  # noqa: PTH104
    Study(chip, work).save(tmp_path / "s.aisim")
    assert Study(tmp_path / "s.aisim").makespan_ns == approx(210)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_chip_is_edited_in_its_own_encoding(files, encoding):
    text = f"# 2 µs\n{files.chip}".replace("\n", "\r\n")
    chip, work = files(text.encode(encoding))
    study = Study(chip, work)
    study.set("r->m:bw_gbs=50")
    study.save(chip)
    with open(chip, "rb") as file:  # noqa: PTH123
        assert file.read() == text.replace("bw_gbs: 100", "bw_gbs: 50").encode(encoding)


def test_far_apart_edits_of_a_long_file_are_merged():
    def text(**changed):
        nodes = {f"n{at}": {"kind": "router", "slots": changed.get(f"n{at}", 1)} for at in range(5000)}
        return json.dumps({"nodes": nodes}, indent=1).encode()

    every_tenth = {f"n{at}": 3 for at in range(5, 5000, 10)}
    assert merged(text(), text(n1=2, n4998=2), text(**every_tenth), "f") == text(n1=2, n4998=2, **every_tenth)
    assert merged(text(), text(n1=2, n2505=2), text(**every_tenth), "f") is None
