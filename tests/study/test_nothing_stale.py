"""A result belongs to the inputs that made it: after any edits, undo, save and reopen, it equals a fresh run's."""

import json
import os
import random
import re
import zipfile
from functools import cache
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui import InputError, Study
from aisim_gui.cli import main
from aisim_gui.design.options import Options
from aisim_gui.experiments.sweeps.sweep_point import SweepInput, run_varied
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.study.pools.portable import pack_input, unpack_input

SYSTEM = "data_dir: none\ngpu: {mem_bw: 2e12, bfloat16_tc_flops: 5e14}\n"
SYSTEM += "node: {num_gpus_per_node: 2, intra_node_bw: 2e11, inter_node_bw: 5e10}\n"
MODEL = {"model_type": "llama", "hidden_size": 512, "intermediate_size": 1024, "num_attention_heads": 4}
MODEL |= {"num_hidden_layers": 1, "vocab_size": 1000}
TRACE = [
    {"proc": "NCRISC", "noc": "NOC_0", "sx": 1, "sy": 1, "timestamp": cycle} | event
    for cycle, event in (
        (1000, {"type": "READ", "dx": 2, "dy": 2, "num_bytes": 2048}),
        (3000, {"type": "READ", "dx": 3, "dy": 2, "num_bytes": 2048}),
        (3100, {"type": "READ_BARRIER_START"}),
        (3600, {"type": "READ_BARRIER_END"}),
    )
]


def run_step(study, system, model, **more):
    request = StepRequest(system=system, model=model, batch=2, isl=64, tp=2, mode="sol", **more)
    study._session.files.open_step(request, GraphSettings(phase="decode"), on_open_chip=True, background=False)
    assert not study._session.jobs.problems


@pytest.fixture
def inputs(tmp_path, files):
    for name, text in (("gpu.yaml", SYSTEM), ("model.json", json.dumps(MODEL)), ("trace.json", json.dumps(TRACE))):
        (tmp_path / name).write_text(text)
    return {
        "file": (files(), ("r->m:bw_gbs", (50, 200)), ("m:overhead_ns", (0, 70)), ("s0", "m")),
        "step": (
            (tmp_path / "gpu.yaml",),
            ("gpu:mem_bw", (1e12, 4e12)),
            ("node:intra_node_bw", (1e11, 4e11)),
            ("node0.gpu0", "node0.gpu1"),
        ),
        "trace": (
            ("wormhole", tmp_path / "trace.json"),
            ("params:clock_ghz", (0.5, 2)),
            ("system:ns_per_mm", (0, 3)),
            None,
        ),
    }


def edit_workload(session, edit):
    """An edit that can be made again in another session."""
    action, number, ends = edit
    entries = session.document.draft.workload.entries
    position, first = number % len(entries), entry_data(entries[0])
    if action == "add":
        src, dst = ends or (first["src"], first["dst"])
        session.document.add(
            {"id": f"new{number}", "src": src, "dst": dst, "nbytes": 1000 * number, "after": [first["id"]]}
        )
    elif action == "change":
        session.document.change(
            position, entry_data(entries[position]) | {"id": f"renamed{number}", "delay_ns": number}
        )
    elif position:
        session.document.remove([position])
    else:
        session.document.change(position, first)


def fresh(kind, files, changes, edits, tmp_path):
    """The changes are made before anything is derived, as on the command line."""
    study = Study("five_node")
    study._session.files.open(files, Options(overrides=tuple(changes)))
    if kind == "step":
        run_step(study, files[0], tmp_path / "model.json")
    for edit in edits:
        edit_workload(study._session, edit)
    return study


@pytest.mark.parametrize(("kind", "seeds", "length"), [("file", 3, 20), ("step", 3, 16), ("trace", 1, 12)])
def test_every_figure_equals_that_of_a_fresh_run(inputs, tmp_path, kind, seeds, length):
    files, swept, other, ends = inputs[kind]

    @cache
    def fresh_results(changes, edits):
        study = fresh(kind, files, changes, edits, tmp_path)
        return study.transactions(), study.makespan_ns

    for seed in range(int(os.environ.get("AISIM_PROPERTY_SEEDS", seeds))):
        chance, saved = random.Random(seed), tmp_path / f"{seed}.aisim"
        study, states, undone, kept = fresh(kind, files, (), (), tmp_path), [((), ())], [], {}
        for number in chance.sample(range(1, 1000), length):
            (changes, edits), session = states[-1], study._session
            action = chance.choice(["set", "set", "edit", "edit", "undo", "redo", "sweep", "sweep", "keep", "reopen"])
            if action == "set":
                figure, values = chance.choice([swept, other])
                study.set(change := f"{figure}={chance.choice(values)}")
                states, undone = [*states, ((*changes, change), edits)], []
            elif action == "edit":
                edit_workload(session, edit := (chance.choice(["add", "change", "remove"]), number, ends))
                states, undone = [*states, (changes, (*edits, edit))], []
            elif action == "undo" and len(states) > 1:
                study.undo()
                undone.append(states.pop())
            elif action == "redo" and undone:
                study.redo()
                states.append(undone.pop())
            elif action == "sweep":
                study.sweep(f"{swept[0]}={swept[1][0]}")
            elif action == "keep":
                study.keep(f"run {number}")
                kept[f"run {number}"] = study.makespan_ns
            elif action == "reopen":
                had_sweep = session.results.sweep is not None
                study.save(saved)
                study, states, undone = Study(saved), states[-1:], []
                assert (study._session.results.sweep is not None) == had_sweep
                assert {name: study.compare(name)["before_ns"] for name in kept} == approx(kept)
            changes, edits = states[-1]
            assert study.transactions() == fresh_results(changes, edits)[0], (seed, action)
            for point in study._session.results.sweep.points.values() if study._session.results.sweep else ():
                expected_ns = fresh_results((*changes, *point.set), edits)[1]
                assert point.makespan_ns == approx(expected_ns), (seed, action)


def test_a_step_whose_kernels_wait_for_memory_takes_half_as_long_with_twice_the_bandwidth(inputs, tmp_path):
    def kernel_ns(study):
        return next(row["total_ns"] for row in study.transactions() if row["id"] == "logits_gemm")

    study = fresh("step", inputs["step"][0], (), [("add", 1, inputs["step"][3])], tmp_path)
    # 2 tokens × 512 by 512 × 500, in two bytes each, at 2,000 bytes a nanosecond.
    assert kernel_ns(study) == approx(2 * (2 * 500 + 2 * 512 + 500 * 512) / 2000)
    study.save(tmp_path / "step.aisim")
    for name in ("gpu.yaml", "model.json"):
        (tmp_path / name).unlink()
    again = Study(tmp_path / "step.aisim")
    again.set("gpu:mem_bw=4e12")
    assert kernel_ns(again) == approx(kernel_ns(study) / 2) and again.transactions()[-1]["id"] == "new1"


def test_a_step_travels_to_a_machine_that_has_none_of_its_files(inputs, tmp_path):
    study = fresh("step", inputs["step"][0], (), (), tmp_path)
    content = pack_input(SweepInput.of(study._session.document.design, study._session.document.draft.workload))
    study.set("gpu:mem_bw=1e12")
    for name in ("gpu.yaml", "model.json"):
        (tmp_path / name).unlink()
    assert run_varied(unpack_input(content, tmp_path), ["gpu:mem_bw=1e12"])[0] == approx(study.makespan_ns)


def test_a_step_follows_its_model_file(inputs, tmp_path):
    study = fresh("step", inputs["step"][0], (), (), tmp_path)
    study.sweep("gpu:mem_bw=1e12")
    assert not study._session.files.changed()
    (tmp_path / "model.json").write_text(json.dumps(MODEL | {"num_hidden_layers": 2}) + " ")
    assert list(study._session.files.changed()) == [tmp_path / "model.json"]
    study._session.files.reload()
    assert study.transactions() == fresh("step", inputs["step"][0], (), (), tmp_path).transactions()
    assert study._session.results.sweep is None and not study._session.files.changed()


def test_a_sweep_of_a_trace_replays_it_at_each_clock(inputs, capsys):
    def output(command, *flags):
        assert main([command, *map(str, inputs["trace"][0]), "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    points = output("sweep", "--jobs", "1", "--vary", "params:clock_ghz=0.5")["points"]
    assert points[0]["makespan_ns"] == output("run", "--set", "params:clock_ghz=0.5")["makespan_ns"] > 2000 / 0.5


def test_undo_brings_back_the_workload_that_a_step_replaced(tmp_path):
    study = Study("h100_sxm", "system_tour")
    before, path = study.transactions(), study._session.document.draft.path
    run_step(study, bundled("system")["h100_sxm"], bundled("model")["Qwen3-0.6B"], overrides=("gpu:mem_bw=4e12",))
    step = study.transactions()
    assert step != before and dict(study._session.runs.chip.topology.gpu_parameters)["mem_bw"] == "4 TB/s"
    study.undo()
    assert (study.transactions(), study._session.document.draft.path, study._session.files.unsaved.anything) == (
        before,
        path,
        False,
    )
    study.redo()
    assert (study.transactions(), study._session.document.draft.path) == (step, None)


def test_a_sweep_is_neither_saved_nor_reported_once_its_inputs_change(study, tmp_path):
    def saved_points():
        study.save(tmp_path / "s.aisim")
        study.export(tmp_path / "report.html")
        sweep = json.loads(zipfile.ZipFile(tmp_path / "s.aisim").read("study.json"))["sweep"]
        assert ("Sweep" in (tmp_path / "report.html").read_text()) == bool(sweep)
        return sweep and [point["makespan_ns"] for point in sweep["points"].values()]

    study.sweep("r->m:bw_gbs=50,200")
    study.set("r->m:bw_gbs=10")  # which every point replaces
    assert saved_points() == approx([410, 110])
    study._session.document.remove([1])
    assert saved_points() is None
    study.undo()
    assert saved_points() == approx([410, 110])
    study.set("m:overhead_ns=0")
    assert saved_points() is None


def test_a_refused_change_keeps_the_redo_history(study):
    study.set("r->m:bw_gbs=50")
    study.undo()
    for refused in ("r->m:bw_gbs=-1", "r->m:removed=true", "params:wide=fast"):
        with pytest.raises(InputError):
            study.set(refused)
    study.redo()
    assert study.makespan_ns == approx(410)
    study.undo()
    study.undo()
    assert study.makespan_ns == approx(210)


def test_comparing_with_a_named_run_leaves_the_baseline(study):
    study.set("r->m:bw_gbs=50")
    study.keep("slow")
    assert [study.compare(name)["before_ns"] for name in (None, "as opened", None)] == approx([410, 210, 410])


def test_a_step_stored_as_its_transactions_alone_follows_the_chip_and_keeps_its_edits():
    """It has Qwen3-0.6B's decode on two H100s, with `embedding` removed, `logits_gemm` delayed and `extra` added."""
    study = Study(Path(__file__).parents[1] / "promises" / "format_1" / "step.aisim")
    before = {row["id"]: row for row in study.transactions()}
    study.set("gpu:mem_bw=6.7e12")
    after = {row["id"]: row for row in study.transactions()}
    assert list(after) == list(before) and "embedding" not in after and after["extra"]["nbytes"] == 4096
    assert after["logits_gemm"]["total_ns"] == approx(before["logits_gemm"]["total_ns"] / 2)
    assert after["logits_gemm"]["start_ns"] == 5e6


def test_a_step_that_is_saved_as_a_workload_follows_the_figures_and_keeps_edits(inputs, tmp_path, capsys):
    def kernels_ns(*changes):
        capsys.readouterr()
        assert main(["run", system, str(saved), "--json", *(f"--set={each}" for each in changes)]) == 0
        rows = {row["id"]: row["total_ns"] for row in json.loads(capsys.readouterr().out)["transactions"]}
        return rows["logits_gemm"], rows["embedding"]

    system, saved, logits_bytes = (
        str(tmp_path / "gpu.yaml"),
        tmp_path / "step.yaml",
        2 * (2 * 500 + 2 * 512 + 500 * 512),
    )
    flags = "--batch", "2", "--isl", "64", "--tp", "2", "--mode", "sol", "--phase", "decode", "-o", str(saved)
    assert main(["step", system, str(tmp_path / "model.json"), *flags]) == 0
    saved.write_text("# mine\n" + re.sub(r"compute_ns: .*", "compute_ns: 77", saved.read_text(), count=1))
    assert (kernels_ns(), kernels_ns("gpu:mem_bw=4e12")) == tuple(
        approx((logits_bytes / gbs, 77)) for gbs in (2000, 4000)
    )
    study = Study(saved)
    study.set("gpu:mem_bw=1e12")
    study._session.files.save_workload(saved)
    assert kernels_ns() == approx((logits_bytes / 2000, 77)) and saved.read_text().startswith("# mine\n")
    (tmp_path / "model.json").unlink()
    with pytest.raises(InputError, match="remove `step`"):
        Study(saved)
