"""Opening profiler traces: their forms, their faults, and what they must not give away."""

import gzip
import json
import zipfile
import zlib
from pathlib import Path

import pytest
from profiler_traces import Kineto, chakra_node, makespan_us, overlapped_step, study_of, two_ranks, write_chakra

from aisim_gui import InputError, Study
from aisim_gui.cli.entry import main
from aisim_gui.design.loading import identify_workload
from aisim_gui.spec.files.bundled import bundled, locate

OLD_CATEGORIES = {"kernel": "Kernel", "cuda_runtime": "Runtime", "user_annotation": "Operator"}


def _as_in_2021(text):
    trace = json.loads(text)
    for event in trace["traceEvents"]:
        event |= {"cat": OLD_CATEGORIES[event["cat"]], "tid": f"stream {event['tid']}", "pid": str(event["pid"])}
    return json.dumps(trace).encode()


@pytest.mark.parametrize(
    "rewritten",
    [
        _as_in_2021,
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace('"args": {}', '"args": {"memory bandwidth (GB/s)": inf}').encode(),
        lambda text: text.replace("{", '{"traceName": "C:\\Users\\x.json",', 1).encode(),
        lambda text: text.encode().replace(b'"last"', b'"last \xff"'),
        lambda text: json.dumps(json.loads(text)["traceEvents"]).encode(),
    ],
)
def test_a_trace_is_read_in_every_form_that_profilers_and_editors_write(tmp_path, rewritten):
    path = overlapped_step().write(tmp_path / "trace.json")
    path.write_bytes(rewritten(path.read_text()))
    assert makespan_us(path, recorded=True, kernel_scale=0.5) == 1 + 50 + 140 + 5 + 2


@pytest.mark.parametrize(
    ("name", "damaged", "cause"),
    [
        ("t.json", lambda whole: whole[:900], r"t.json:\d+: is cut off before its end"),
        ("t.json.gz", lambda whole: gzip.compress(whole)[:-40], "is cut off before its end"),
        ("t.json", lambda whole: whole.replace(b'"ph":', b'"ph"', 1), r"t.json:\d+: is not a valid trace"),
        ("t.json", lambda whole: whole.replace(b'"dur": 80', b'"dur": "x"'), r"t.json:\d+: traceEvents: .*dur"),
        ("t.json", lambda whole: whole.replace(b'"kernel"', b'"other"'), "has no GPU kernels"),
        ("t.json", lambda whole: b'{"schema": "1.0.1", "nodes": []}', "is an execution trace in JSON"),
        ("t.json.gz", lambda whole: gzip.compress(b"a: 1"), "holds no profiler trace"),
        ("t.et", lambda whole: whole, "is not a Chakra trace"),
    ],
)
def test_a_cut_off_or_foreign_file_is_refused(tmp_path, name, damaged, cause):
    (tmp_path / name).write_bytes(damaged(overlapped_step().write(tmp_path / "whole.json").read_bytes()))
    with pytest.raises(InputError, match=cause):
        identify_workload(tmp_path / name)


def test_events_whose_times_were_lost_are_left_out_with_a_note(tmp_path):
    trace = overlapped_step()
    trace.span("kernel", "backwards", 900, 800, 7)
    trace.span("kernel", "at_zero", 0, 0, 7)
    trace.events[0]["ts"] = 0
    study = Study("five_node", trace.write(tmp_path / "t.json"), recorded=True, kernel_scale=0.5)
    assert study.makespan_ns == 198_000 and study.notes() == ["Events with impossible times, which are left out: 2."]


def test_a_cut_off_chakra_trace_names_the_node(tmp_path):
    path = write_chakra(tmp_path / "t.0.et", chakra_node(0, 4), chakra_node(1, 4))
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match="is cut off in node 2"):
        identify_workload(path)


@pytest.mark.parametrize(("name", "cause"), [("t.json", "is past the limit"), ("t.json.gz", "expands past the limit")])
def test_a_trace_past_the_limit_is_refused(tmp_path, monkeypatch, name, cause):
    monkeypatch.setattr("aisim_gui.formats.profiles.files.MAX_TRACE_BYTES", 1500)
    with pytest.raises(InputError, match=cause):
        identify_workload(overlapped_step().write(tmp_path / name))


def test_a_trace_is_not_held_to_the_limit_of_other_files_and_can_be_stopped(tmp_path, monkeypatch):
    folder, reports = two_ranks(tmp_path / "job"), []
    monkeypatch.setattr("aisim_gui.spec.files.documents.MAX_FILE_BYTES", 1000)
    assert study_of(folder / "a.json", recorded=True).makespan_ns == 253_000
    identify_workload(folder, progress=reports.append)
    assert reports == sorted(reports) and reports[0] < 0.5 < reports[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        identify_workload(folder, progress=lambda _: 1 / 0)


def test_a_folder_holds_one_file_for_each_rank(tmp_path):
    with pytest.raises(InputError, match="is a folder that holds no trace"):
        identify_workload(tmp_path)
    folder = two_ranks(tmp_path / "job")
    (folder / "notes.txt").write_text("mine")
    assert identify_workload(folder).profile.notes == ("Passed over 1 other file in the folder.",)
    overlapped_step().write(folder / "c.json")
    with pytest.raises(InputError, match=r"c.json: holds rank 0, as a.json does"):
        identify_workload(folder)
    assert Study(folder / "a.json", folder / "b.json.gz").trace_summary()["ranks"] == [0, 1]
    assert Study(folder / "a.json", folder / "c.json").workloads == ["trace", "trace 2"]


def test_files_that_tell_no_rank_are_ranked_by_the_numbers_in_their_names(tmp_path):
    for number in range(11):
        trace = Kineto(None, None)
        trace.collective(0, 50 if number == 2 else 1, 60, 4000)
        trace.write(tmp_path / "job" / f"worker{number}.json")
    assert study_of(tmp_path / "job", chip="h100_sxm", recorded=True).trace_summary()["straggler"]["rank"] == 2


def test_a_users_folder_takes_priority_over_a_bundled_name_if_it_can_stand_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("dgx1_tour", "dgx1"):
        two_ranks(tmp_path / name)
    assert identify_workload("dgx1_tour").profile and identify_workload("dgx1").profile
    assert Study("dgx1", "dgx1_tour").trace_summary()["ranks"] == [0, 1]
    (tmp_path / "ring_tour").mkdir()
    (tmp_path / "ring_tour" / "results.json").write_text("{}")
    assert identify_workload("ring_tour").path == bundled("workload")["ring_tour"]
    (tmp_path / "Qwen3-8B").mkdir()
    assert locate("Qwen3-8B", "model") == bundled("model")["Qwen3-8B"]
    (tmp_path / "Qwen3-8B" / "config.json").write_text("{}")
    assert locate("Qwen3-8B", "model") == Path("Qwen3-8B")


def _texts(path):
    if path.suffix != ".aisim":
        return [path.read_bytes()]
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return [name.encode() + (zlib.decompress(own) if name.endswith(".bin") else own) for name, own in members.items()]


def test_no_user_or_host_name_reaches_a_study_or_an_export(tmp_path):
    trace = overlapped_step(traceName="/home/secret/run.json", host_name="secret")
    trace.span("python_function", "/home/secret/train.py(7): main", 0, 9)
    trace.span("user_annotation", "secret's experiment", 0, 9, **{"Call stack": "/home/secret/train.py"})
    trace.kernel(300, 301, 302, name="/home/secret/jit/kernel")
    trace.kernel(303, 304, 305, stream="secret", name="void at::fill<secret::type>(int)")
    trace.collective(306, 307, 308, 4, **{"Process Group Name": "secret", "Process Group Description": "secret"})
    chakra = [chakra_node(0, 4, "secret's span", 1, is_cpu_op=1), chakra_node(1, 4, "/home/secret/x", 1)]
    study = study_of(trace.write(tmp_path / "secret" / "secret_1.pt.trace.json"), chip="h100_sxm")
    study.keep("kept")
    study.add_workload("other", write_chakra(tmp_path / "secret" / "secret.0.et", *chakra))
    study.table()
    for workload in study.workloads:
        study.open(workload=workload)
        study.save(tmp_path / "out.aisim")
        for ending in ("html", "csv", "json"):
            study.export(tmp_path / f"out.{ending}")
        assert not [path for path in tmp_path.glob("out.*") for text in _texts(path) if b"secret" in text]


def test_a_study_keeps_a_trace_and_its_changes_without_the_file(tmp_path):
    study = study_of(two_ranks(tmp_path / "job"), kernel_scale=0.5)
    with pytest.raises(InputError, match="save a study"):
        study.save_workload(tmp_path / "w.yaml")
    study.save(tmp_path / "s.aisim")
    for path in (tmp_path / "job").iterdir():
        path.unlink()
    again = Study(tmp_path / "s.aisim")
    assert again.makespan_ns == pytest.approx(1000 * (1 + 70 + 50 + 5 + 2))
    assert again.trace_summary() == study.trace_summary()


def test_a_damaged_profile_in_a_study_is_refused(tmp_path):
    study_of(two_ranks(tmp_path / "job")).save(tmp_path / "s.aisim")
    with zipfile.ZipFile(tmp_path / "s.aisim") as whole, zipfile.ZipFile(tmp_path / "cut.aisim", "w") as cut:
        for name in whole.namelist():
            cut.writestr(name, whole.read(name)[: 200 if Path(name).suffix == ".bin" else None])
    with pytest.raises(InputError, match="damaged study: its profiler trace"):
        Study(tmp_path / "cut.aisim")


def test_a_trace_of_the_same_name_is_not_mistaken_by_a_journal(tmp_path):
    def sweep(end_us):
        trace = Kineto()
        trace.kernel(0, 1, end_us)
        inputs = "dgx1", str(trace.write(tmp_path / "t.json")), "--resume", str(tmp_path / "journal")
        return main(["sweep", *inputs, "--vary", "workload:trace:kernel_scale=1,2", "--jobs", "1"])

    assert [sweep(10), sweep(10), sweep(20)] == [0, 0, 2]
