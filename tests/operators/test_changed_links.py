"""What a measured system's collectives take on other links, in larger groups, and with figures left out."""

from functools import cache
from itertools import pairwise

import pytest
from pytest import approx

from aisim_gui.design.loading import identify
from aisim_gui.experiments.collective_curves import simulated_times_ns
from aisim_gui.operators import Pricer
from aisim_gui.operators.calibration import calibration_of
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import CustomAllReduce, MoeDispatch, Nccl
from aisim_gui.spec.system import load_system, with_system_overrides

SIZES = (2**14, 2**17, 2**28)
DEEPSEEK = {"hidden": 7168, "experts": 256, "topk": 8}
NCCL = "op_name nccl_dtype num_gpus message_size latency"
# 30 µs, and 10 bytes a nanosecond.
ROWS = [("all_reduce", "half", 4, 4**power, 0.03 + 2 * 4**power / 1e7) for power in range(4, 15)]


@cache
def times_us(name, gpus, *changes, sizes=SIZES):
    """An all-reduce at each size: run, priced as NCCL's, and priced as the backend's own."""
    pricer = Pricer(with_system_overrides(load_system(name), changes))
    simulated_ns = simulated_times_ns(identify(name).topology(gpus, changes), "all_reduce", gpus, sizes)
    operators = [Nccl(collective="all_reduce", gpus=gpus, elements=nbytes // 2) for nbytes in sizes]
    operators += [CustomAllReduce(gpus=gpus, elements=nbytes // 2) for nbytes in sizes]
    return [ns / 1e3 for ns in simulated_ns] + [pricer.price(each).latency_ms * 1e3 for each in operators]


def assert_none_falls(*series):
    for before, after in pairwise(series):
        assert min(late / early for early, late in zip(before, after, strict=True)) > 0.99  # `auto` ties within 1%


@pytest.mark.parametrize(
    ("name", "gpus", "key", "values"),
    [
        ("h100_sxm", 8, "intra_node_bw", (900e9, 450e9, 200e9, 199e9, 50e9)),
        ("h100_sxm", 16, "inter_node_bw", (450e9, 449e9, 200e9, 199e9)),
        ("h100_sxm", 4, "p2p_latency", (0, 1e-5, 2e-5)),
        ("gb200", 8, "inter_node_bw", (1800e9, 900e9, 899e9, 50e9)),
    ],
)
def test_a_narrower_or_slower_link_saves_no_time(name, gpus, key, values):
    assert_none_falls(*(times_us(name, gpus, f"node:{key}={value}") for value in values))


@pytest.mark.parametrize("change", ["node:inter_node_bw=450e9", "node:num_gpus_per_node=16"])
def test_nor_do_more_gpus_for_a_small_message(change):
    assert_none_falls(*(times_us("h100_sxm", gpus, change, sizes=SIZES[:2]) for gpus in (8, 16)))


def test_a_copy_without_a_figure_keeps_the_measured_one(tmp_path):
    lines = bundled("system")["h100_sxm"].read_text(encoding="utf-8").splitlines(keepends=True)
    kept = (line for line in lines if "p2p_latency" not in line and "sm_version" not in line)
    (tmp_path / "copy.yaml").write_text("".join(kept), encoding="utf-8")
    assert times_us(tmp_path / "copy.yaml", 16) == times_us("h100_sxm", 16)
    assert load_system(tmp_path / "copy.yaml").inherited == ("gpu:sm_version=90", "node:p2p_latency=1e-05")


def test_latency_is_never_taken_off_a_measurement_and_added_once_to_a_custom_allreduce():
    measured = times_us("h100_sxm", 4)
    assert times_us("h100_sxm", 4, "node:p2p_latency=0") == approx(measured)
    assert times_us("h100_sxm", 4, "node:p2p_latency=2e-5")[-3:] == approx([us + 10 for us in measured[-3:]])


@pytest.mark.parametrize("bytes_per_s", [1e9, 1e13])
def test_a_scaled_price_stays_above_its_speed_of_light(bytes_per_s):
    pricer = Pricer(
        with_system_overrides(load_system("h100_sxm"), [f"node:intra_node_bw={bytes_per_s}", "node:p2p_latency=0"])
    )
    for elements in (2**13, 2**19, 2**23):
        cost = pricer.price(Nccl(collective="all_reduce", gpus=8, elements=elements))
        assert cost.latency_ms >= 3.5 * elements / bytes_per_s * 1e3 * (1 - 1e-9)


def test_a_table_without_a_calibration_is_fitted(toy, write_table):
    assert calibration_of(toy()) == ()
    write_table("comm/nccl/1/nccl", NCCL, *ROWS)
    # A ring of 4 takes 6 steps, and sends 1.5 times the buffer.
    own, *others = calibration_of(toy())
    assert (own.type, own.step_latency_ns, own.usable_bw_gbs, own.borrowed) == ("all_reduce", 5000, 15, False)
    assert {each.type for each in others if each.borrowed} == {"all_gather", "reduce_scatter", "alltoall"}
    assert calibration_of(with_system_overrides(toy(), ["node:intra_node_bw=50e9"]))[0] is own


@pytest.mark.parametrize("is_own_file", [False, True])
def test_a_group_beyond_such_a_table_starts_as_it_does_and_then_crosses(toy, write_table, is_own_file):
    path = write_table("mine" if is_own_file else "comm/nccl/1/nccl", NCCL, *ROWS)
    pricer = Pricer(toy(), measurements=[path] if is_own_file else [])
    assert pricer.price(Nccl(collective="all_reduce", gpus=8, elements=8)).latency_ms == approx(0.04, rel=0.01)


def test_a_fit_keeps_the_start_up_when_large_sizes_grow_faster_than_their_bytes(toy, write_table):
    write_table("comm/nccl/1/nccl", NCCL, *((*row[:4], 0.03 + (2 * row[3]) ** 1.1 / 1e7) for row in ROWS))
    starts_ns = [each.steps * each.step_latency_ns for each in calibration_of(toy()) if not each.borrowed]
    assert min(starts_ns) == approx(30_000, rel=0.05)


def test_an_exchange_across_nodes_is_estimated_in_any_format():
    narrow = MoeDispatch(tokens=4096, moe_ep=16, dtype="fp8", **DEEPSEEK)
    assert Pricer(load_system("h200_sxm")).price(narrow).source == "estimated"


@pytest.mark.parametrize(("dtype", "row_ms", "element_bytes"), [("bfloat16", 0.1665, 2), ("fp8", 0.1811, 1)])
def test_rows_that_are_all_start_up_are_not_multiplied(dtype, row_ms, element_bytes):
    # The last row is of 256 tokens. Each further one sends 6 copies off its GPU, at about 90% of 900 GB/s.
    cost = Pricer(load_system("gb200")).price(
        MoeDispatch(tokens=4096, moe_ep=4, kernel="deepep_ll", dtype=dtype, **DEEPSEEK)
    )
    assert cost.latency_ms == approx(row_ms + (4096 - 256) * 6 * 7168 * element_bytes / 810e6, rel=0.02)
