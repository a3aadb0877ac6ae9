"""A trace on other hardware, and its analysis. See `overlapped_step` for the job, and PAIR for the chip."""

import json

import pytest
from profiler_traces import PAIR, Kineto, makespan_us, overlapped_step, study_of, two_ranks

from aisim_gui import InputError, Study, load_system
from aisim_gui.cli.entry import main
from aisim_gui.design.loading import identify_workload
from aisim_gui.design.replay.placement import ranks_of_each
from aisim_gui.experiments.sweeps.sweep_point import SweepInput, run_varied
from aisim_gui.operators import Pricer
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.operators.dense import Gemm
from aisim_gui.study.pools.portable import pack_input, unpack_input

STAR = """
name: star
nodes: {s: {kind: switch}, g0: {kind: gpu}, g1: {kind: gpu}, g2: {kind: gpu}, g3: {kind: gpu}}
links: [{src: g0, dst: s, bw_gbs: 1}, {src: g1, dst: s, bw_gbs: 1}, {src: g2, dst: s, bw_gbs: 1},
        {src: g3, dst: s, bw_gbs: 1}]
"""


@pytest.fixture
def job(tmp_path):
    return two_ranks(tmp_path / "job")


def test_a_collective_runs_on_the_topology_and_hides_behind_compute(job):
    # 141, then the longer of the all-reduce and the second kernel's 80, then 12.
    points = study_of(job).sweep("gpu0->gpu1:bw_gbs=0.25,1,100")
    assert [point["makespan_ns"] for point in points] == pytest.approx([353_000, 233_000, 233_000])


def test_more_ranks_lengthen_the_all_reduce(job, tmp_path):
    (star := tmp_path / "star.yaml").write_text(STAR)
    # With no kernels, the all-reduce starts at 5 µs and moves 2(n − 1)/n of 50 kB. The host's leftover is 2.
    points = study_of(job, chip=star, kernel_scale=0).sweep("workload:trace:world_size=2,4,8,1")
    assert [point["makespan_ns"] for point in points[:2]] == pytest.approx([57_000, 82_000])
    assert "the job has 8 ranks, and star has 4 GPUs" in points[2]["error"] and "is below" in points[3]["error"]


def test_every_system_of_a_study_is_sized_to_the_job(tmp_path):
    trace = Kineto(0, 16)
    trace.collective(0, 1, 5, 4000)
    study = Study("a100_sxm", "h100_sxm", trace.write(tmp_path / "t.json"))
    study.add_design("later", "h200_sxm")
    assert [design["runs"][0]["makespan_ns"] > 1000 for design in study.table()] == [True] * 3


def test_only_the_data_parallel_groups_grow(tmp_path):
    trace = Kineto(0, 4)
    for at, ranks in enumerate(("[0, 1]", "[0, 2]", "[0, 1, 2, 3]")):
        group = {"Process Group Name": str(at), "Process Group Ranks": ranks}
        trace.collective(10 * at, 10 * at + 1, 10 * at + 5, 4, stream=at, **group)
    profile = identify_workload(trace.write(tmp_path / "t.json")).profile
    assert ranks_of_each(profile, 8, Record()) == [(0, 1), (0, 2, 4, 6), tuple(range(8))]
    with pytest.raises(InputError, match="multiple of 4"):
        ranks_of_each(profile, 6, Record())


def test_one_rank_of_many_takes_its_peers_to_be_ready(tmp_path):
    study = study_of(overlapped_step().write(tmp_path / "t.json"), "gpu0->gpu1:bw_gbs=0.5")
    assert study.makespan_ns == pytest.approx(1000 * (101 + 100 + 12))
    assert "One rank cannot show a straggler" in study.why()


def test_a_pinned_copy_takes_the_links_time_and_a_pageable_one_at_least_its_own(tmp_path):
    trace = Kineto()
    trace.copy("Memcpy HtoD (Pinned -> Device)", (0, 1), (1, 101), 40_000)
    trace.copy("Memcpy DtoH (Device -> Pageable)", (2, 201), (101, 201), 40_000)
    path = trace.write(tmp_path / "t.json")
    assert makespan_us(path) == 1 + 20 + 100
    assert makespan_us(path, "host->*:bw_gbs=0.1") == 1 + 400 + 400


def test_an_amd_copy_takes_its_size_from_its_call(tmp_path):
    trace = Kineto()
    trace.span("cuda_runtime", "hipMemcpyWithStream", 0, 103, correlation=1, size="40000", stream="0x0")
    trace.span("gpu_memcpy", "Memcpy HtoD (Host -> Device)", 1, 101, 0, correlation=1)
    assert makespan_us(trace.write(tmp_path / "t.json")) == 1 + 20 + 2


def test_kernels_are_repriced_or_scaled_for_another_gpu(tmp_path):
    trace = Kineto(gpu="NVIDIA A100-SXM4-80GB")
    for at, dtype in ((0, "c10::BFloat16"), (10, "float")):
        trace.span(
            "cpu_op", "aten::mm", at, at + 2, **{"Input Dims": [[4096, 2048], [2048, 8192]], "Input type": [dtype] * 2}
        )
    for number, name in enumerate(("half_gemm", "sgemm", "void cutlass::Kernel<flash_fwd>(P)", "void at::add<4>(int)")):
        trace.kernel(10 * number, 1 + 1002 * number, 1003 + 1002 * number, name=name)
    path = trace.write(tmp_path / "t.json")
    found = {each["name"]: each for each in study_of(path, chip="h100_sxm").trace_summary()["operators"]}
    a100, h100 = (Pricer(load_system(name)).price(Gemm(m=4096, n=8192, k=2048)) for name in ("a100_sxm", "h100_sxm"))
    expected_us = {
        "half_gemm": (1002 * h100.latency_ms / a100.latency_ms, "repriced by GEMM tables"),
        "sgemm": (2 + 1000 * 312 / 989, "repriced by roofline"),
        "flash_fwd": (2 + 1000 * 312 / 989, "scaled by peak FLOPS"),
        "add": (2 + 1000 * 2039 / 3350, "scaled by memory bandwidth"),
    }
    for name, (time_us, source) in expected_us.items():
        assert (found[name]["simulated_ns"], found[name]["source"]) == (pytest.approx(1000 * time_us), source)
    assert makespan_us(path, chip="a100_sxm") == makespan_us(path, chip="h100_sxm", recorded_on="same") == 4009
    assert makespan_us(path, "gpu:mem_bw=4078e9", chip="a100_sxm") <= 4009 - 500


def test_each_step_is_split_and_the_straggler_named(job):
    study = study_of(job, recorded=True)
    summary, keys = study.trace_summary(), ("compute_ns", "exposed_communication_ns", "host_bound_ns", "idle_ns")
    # Each rank's host holds its GPU up for the first 1 µs and the last 2.
    assert [[step[key] for key in keys] for step in summary["steps"]] == [[190e3, 60e3, 3e3, 0], [230e3, 20e3, 3e3, 0]]
    assert [summary["critical_path"][key] for key in keys] == [150e3, 100e3, 3e3, 0]
    assert summary["straggler"] == {"rank": 1, "last": 1, "shared": 1, "delay_ns": 40e3}
    assert next(name for name in study.critical_path() if "first" in name).startswith("r1.")
    verdict = study.verdict()
    assert verdict["bound"]["kind"] == "compute" and verdict["recorded_ns"] == 253e3
    assert verdict["best_change"]["changes"] == ["workload:trace:kernel_scale=0.5"]
    assert verdict["best_change"]["makespan_ns"] == 178e3


def test_a_step_ends_when_its_work_does(tmp_path):
    trace = Kineto()
    for number, (launched, start) in enumerate(((0, 1), (10, 104), (300, 301))):
        trace.span("user_annotation", f"ProfilerStep#{number}", launched, launched + 5)
        trace.kernel(launched, start, start + 100)
    steps = study_of(trace.write(tmp_path / "t.json")).trace_summary()["steps"]
    found = [[step[key] / 1000 for key in ("total_ns", "compute_ns")] for step in steps]
    assert found == [[101, 100], [103, 100], [197, 100]] and steps[1]["idle_ns"] == 3000


def test_other_traffic_slows_the_job_and_can_follow_it(job):
    study = study_of(job, kernel_scale=0)
    study.add_entry(id="beside", src="gpu0", dst="gpu1", nbytes=10**6)
    study.add_entry(id="then", src="host", dst="gpu0", nbytes=2000, after="trace")
    # The all-reduce gets half the link, so the job ends at 5 + 100 + 2.
    assert study.transactions()[-1]["start_ns"] == pytest.approx(107_000)


def test_a_sweep_takes_its_trace_to_a_worker_that_lacks_the_files(job, tmp_path):
    revision = study_of(job, kernel_scale=0.5)._session.document.revision
    packed = pack_input(SweepInput.of(revision.design, revision.workload))
    makespan_ns = run_varied(unpack_input(packed, tmp_path), ["gpu0->gpu1:bw_gbs=0.25"])[0]
    assert makespan_ns == pytest.approx(1000 * (1 + 70 + 200 + 5 + 2))


def test_the_commands_take_a_trace(job, tmp_path, capsys):
    def printed(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    (pair := tmp_path / "pair.yaml").write_text(PAIR)
    assert "PyTorch profiler trace of 2 ranks" in printed("check", pair, job)["passed"][str(job)]
    recorded = printed("run", "five_node", job, "--recorded", "--kernel-scale", 0.5)
    assert recorded["makespan_ns"] == 178_000
    assert [each["busbw_gbs"] for each in recorded["transactions"] if each["type"] == "all_reduce"] == [0.5]
    designs = printed("compare", pair, "dgx1", "--workload", job, "--kernel-scale", 2, "--jobs", 1)["designs"]
    assert [design["runs"][0]["makespan_ns"] for design in designs] == pytest.approx([463_000] * 2)
    assert main(["run", str(pair), str(job)]) == 0 and "Rank 1 is the straggler" in capsys.readouterr().out
    assert main(["run", "h100_sxm", str(job), "--gpus", "1"]) == 2
    assert "give it 2 GPUs (--gpus 2), or keep its times (--recorded)" in capsys.readouterr().err
    assert main(["run", "five_node", "five_node_tour", "--recorded"]) == 2
    assert "--recorded: is for a PyTorch or Chakra trace" in capsys.readouterr().err


def test_the_commands_size_a_system_for_the_job(tmp_path, capsys):
    def printed(*words):
        assert main([*map(str, words), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    def makespan_ns(*flags):
        return printed("run", "h100_sxm", job, *flags)["makespan_ns"]

    trace, grown = Kineto(0, 16), "workload:trace:world_size=32"
    trace.collective(0, 1, 2, 10**8)
    job = trace.write(tmp_path / "t.json")
    sized_ns = [makespan_ns("--gpus", 16), makespan_ns("--gpus", 32, "--set", grown)]
    assert [makespan_ns(), makespan_ns("--set", grown)] == sized_ns
    points = printed("sweep", "h100_sxm", job, "--vary", "workload:trace:world_size=16,32", "--jobs", 1)["points"]
    assert [point["makespan_ns"] for point in points] == pytest.approx(sized_ns)
    (design,) = printed("compare", "h100_sxm", "--workload", job, "--jobs", 1)["designs"]
    assert design["runs"][0]["makespan_ns"] == pytest.approx(sized_ns[0])


@pytest.mark.parametrize("world_size", [4, None])
def test_a_group_that_is_only_counted_is_not_the_whole_job(tmp_path, world_size):
    trace = Kineto(3, world_size)
    trace.collective(0, 1, 2, 40_000, **{"Group size": 2})
    profile = identify_workload(trace.write(tmp_path / "t.json")).profile
    assert (profile.world_size, [each.ranks for each in profile.communications]) == (4, [(2, 3)])


def test_an_older_amd_copy_runs_on_the_hosts_link(tmp_path):
    trace = Kineto()
    trace.copy("CopyHostToDevice", (0, 1), (1, 3), 40_000)
    assert makespan_us(trace.write(tmp_path / "t.json")) == 1 + 20
