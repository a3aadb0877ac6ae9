import pytest
from building import assert_problems, problems, run

from aisim_gui.engine.planning import run_size
from aisim_gui.engine.planning.planner import Planner

STAR = """
    nodes: {hub: {kind: router}, pe: {kind: pe_dma, count: 4}, mem: {kind: sram, count: 4}}
    links: [{src: [pe*, mem*], dst: hub, bw_gbs: 1}]
"""


def multicasts(*sources):
    return "transactions:\n" + "".join(f"- {{type: multicast, src: {src}, dst: mem*, nbytes: 8}}\n" for src in sources)


def test_hops_are_limited_and_a_repeated_route_counts_once(monkeypatch):
    work = "transactions:\n- {generate: all_to_all, src: pe*, dst: mem*, nbytes: 8, count: %d}"  # 16 routes of 2 hops
    monkeypatch.setattr(run_size, "MAX_ROUTE_HOPS", 32)
    assert len(run(STAR, work % 3)) == 48
    monkeypatch.setattr(run_size, "MAX_ROUTE_HOPS", 31)
    assert_problems(problems(run, STAR, work % 1), "work.yaml:2 … about 32 hops in all, past the limit of 31")


@pytest.mark.parametrize(
    ("limit", "value", "last_source", "cause"),
    [("MAX_BRANCHES", 8, "pe2", "past the limit of 8 pairs"), ("MAX_STEPS", 15, "pe0", "past 15 transfers")],
)
def test_multicasts_past_a_limit_are_refused_before_any_is_planned(monkeypatch, limit, value, last_source, cause):
    monkeypatch.setattr(run_size, limit, value)
    monkeypatch.delattr("aisim_gui.engine.planning.multicast.MulticastPlanner.plan")
    assert_problems(problems(run, STAR, multicasts("pe0", "pe1", "pe0", last_source)), f"work.yaml:5 … {cause}")


def launches(count):
    return "transactions:\n" + "- {type: kernel_launch, ranks: pe*, compute_ns: 5}\n" * count


@pytest.mark.parametrize(
    "work",
    [
        launches(300),
        "transactions:\n- {generate: burst, type: memory_write, dst: mem0, nbytes: 8, count: 900}",
        "transactions:\n" + "".join(f"- {{type: alltoall, algorithm: direct, nbytes: {n} kB}}\n" for n in range(1, 99)),
    ],
    ids=["launches", "generator", "sizes of a collective"],
)
def test_too_many_steps_are_refused_after_planning_a_few(monkeypatch, work):
    chip, plan, planned = STAR.replace("kind: router", "kind: pcie_ep"), Planner.plan, []
    monkeypatch.setattr(run_size, "MAX_STEPS", 1000)  # each request makes at least 4, 2 or 12
    monkeypatch.setattr(Planner, "plan", lambda *arguments: planned.append(1) or plan(*arguments))
    assert_problems(problems(run, chip, work), "work.yaml … past 1,000 transfers")
    assert len(planned) < 10


def test_a_heavy_start_does_not_get_a_light_workload_refused(monkeypatch):
    work = launches(5) + "- {type: kernel_launch, ranks: pe0, compute_ns: 5}\n" * 100
    expected = run(STAR, work)
    monkeypatch.setattr(run_size, "MAX_STEPS", 250)
    assert run(STAR, work) == expected
