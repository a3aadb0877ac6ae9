"""Communication takes the same time in `ops`, `model`, `step` and `run`."""

import json

import pytest
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.design.loading import load_topology
from aisim_gui.experiments.collective_curves import simulated_times_ns
from aisim_gui.operators import Pricer, price_model
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import MoeCombine, MoeDispatch, Nccl
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system, with_system_overrides

DEEPSEEK = {"hidden": 7168, "experts": 256, "topk": 8}


@pytest.mark.parametrize(("collective", "gpus"), [("all_reduce", 16), ("all_gather", 12), ("alltoall", 16)])
def test_a_collective_across_nodes_takes_what_a_run_does(collective, gpus):
    sizes, pricer = [2**17, 2**30], Pricer(load_system("h100_sxm"))
    simulated_ns = simulated_times_ns(load_topology("h100_sxm", gpus), collective, gpus, sizes)
    costs = [pricer.price(Nccl(collective=collective, gpus=gpus, elements=nbytes // 2)) for nbytes in sizes]
    assert [cost.latency_ms * 1e6 for cost in costs] == approx(list(simulated_ns))
    assert {cost.source for cost in costs} == {"estimated"}


@pytest.mark.parametrize("collective", ["all_reduce", "all_gather", "alltoall"])
def test_so_does_one_in_a_rack_or_on_a_system_without_tables(toy, collective):
    for system, gpus in ((load_system("gb200"), 16), (toy(), 4), (toy(), 12)):
        sizes, pricer = [2**22, 2**26], Pricer(system)
        simulated_ns = simulated_times_ns(load_topology(system.path, gpus), collective, gpus, sizes)
        costs = [pricer.price(Nccl(collective=collective, gpus=gpus, elements=nbytes // 2)) for nbytes in sizes]
        assert [cost.latency_ms * 1e6 for cost in costs] == approx(simulated_ns)


def test_only_sol_mode_keeps_one_tier_and_says_so(toy, tmp_path, capsys):
    (tmp_path / "ops.yaml").write_text("operators: [{op: nccl, collective: all_gather, gpus: 8, elements: 4e9}]")
    answers = {}
    for mode in ("sol", "hybrid"):
        assert main(["ops", str(toy().path), str(tmp_path / "ops.yaml"), "--mode", mode, "--json"]) == 0
        answers[mode] = json.loads(capsys.readouterr().out)
    # Each GPU takes in 7 GB. On one tier that is at 10 GB/s; four rings share it among a node's four NICs.
    assert answers["sol"]["latency_ms"] == approx(700) and "slowest tier" in answers["sol"]["warnings"][0]
    assert 100 < answers["hybrid"]["latency_ms"] < 176 and not answers["hybrid"]["warnings"]


def test_a_faster_link_does_not_shorten_a_small_message():
    small = Nccl(collective="all_reduce", gpus=8, elements=256)
    faster = with_system_overrides(load_system("h100_sxm"), ["node:intra_node_bw=900e9"])
    assert Pricer(faster).price(small).latency_ms == approx(0.0155, rel=0.02)


def communication(capsys, *arguments):
    assert main(["step", *arguments, "--batch", "8", "--isl", "512", "--layers", "1", "--json"]) == 0
    operators = json.loads(capsys.readouterr().out)["operators"]
    return [each for each in operators if {"ar", "p2p", "dispatch", "combine", "gather"} & set(each["name"].split("_"))]


@pytest.mark.parametrize(
    "arguments",
    [
        "h100_sxm Llama-3.1-70B --tp 8 --pp 2 --phase decode",
        "a100_sxm Qwen3-8B --tp 4 --pp 4",
        "h100_sxm Llama-3.1-70B --tp 16 --phase decode",
        "h200_sxm DeepSeek-V3 --dp 16",
        "gb200 DeepSeek-V3 --dp 4 --tp 2 --phase decode",
    ],
)
def test_on_an_idle_graph_communication_takes_its_price(capsys, arguments):
    operators = communication(capsys, *arguments.split())
    assert [each["simulated_ms"] for each in operators] == approx([each["table_ms"] for each in operators], rel=0.01)
    assert operators


def test_a_slow_link_still_slows_the_graph(capsys):
    slowed = "--set", "node0.gpu0->node0.switch:bw_gbs=45"
    for each in communication(capsys, "h100_sxm", "Qwen3-8B", "--tp", "4", *slowed):
        assert each["simulated_ms"] > 5 * each["table_ms"]


def test_each_hop_takes_the_link_that_it_crosses(toy):
    # Stages of 2 GPUs, in nodes of 4 and racks of 8. Each hop moves 1,000 × 4,096 × 2 bytes.
    step = price_model(Pricer(toy()), load_model("Qwen3-8B"), StepSettings(batch=1, isl=1000, tp=2, pp=5))
    hops = {each.operator.link: (each.count, each.cost.latency_ms) for each in step.prefill.operators[-3:]}
    assert hops == {
        "intra_node": (2, approx(2 * (0.08192 + 0.01))),
        "inter_node": (1, approx(0.8192 + 0.01)),
        "inter_rack": (1, approx(8.192 + 0.01)),
    }


@pytest.mark.parametrize("moe_ep", [8, 16, 64])
def test_fp8_dispatch_takes_a_little_over_half_as_long(moe_ep):
    pricer = Pricer(load_system("h200_sxm"))
    wide, narrow = (MoeDispatch(tokens=4096, moe_ep=moe_ep, dtype=dtype, **DEEPSEEK) for dtype in ("bfloat16", "fp8"))
    assert 0.5 < pricer.price(narrow).latency_ms / pricer.price(wide).latency_ms < 0.6


@pytest.mark.parametrize(("moe_ep", "measured_ms"), [(16, 0.186), (32, 0.263), (64, 0.305)])
def test_an_exchange_across_nodes_is_near_sglangs_measurements(moe_ep, measured_ms):
    # From aiconfigurator's H200 table for SGLang 0.5.6. The bundled table, TensorRT-LLM's, has one node only.
    combine = MoeCombine(tokens=128, moe_ep=moe_ep, kernel="deepep_ll", **DEEPSEEK)
    assert Pricer(load_system("h200_sxm")).price(combine).latency_ms == approx(measured_ms, rel=0.1)
