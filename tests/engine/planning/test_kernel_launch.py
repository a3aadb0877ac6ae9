"""Kernel launches, worked out by hand on a chip with no wire delay.

The way in to a PE costs 100 + 10 + 5 + 1 + 3 = 119 ns, and its report 1 + 5 + 10 + 100 = 116.
A read of n bytes from the HBM costs (2 + 1 + 20) + (1 + 2) + n / 100, and a write 23 + n / 100.
"""

import pytest
from building import assert_problems, dma, problems, run, topology
from pytest import approx

from aisim_gui.spec.topology.overrides import with_overrides

CHIP = """
    templates:
      pe:
        nodes:
          cpu: {kind: pe_cpu, overhead_ns: 3}
          dma: {kind: pe_dma, overhead_ns: 2, channels: 1}
          alu: {kind: pe_compute, overhead_ns: 7, bfloat16_tc_flops: 1 TFLOPS, fp8_tc_flops: 2 TFLOPS}
      package:
        nodes:
          pcie_ep: {kind: pcie_ep, overhead_ns: 100}
          io_cpu: {kind: io_cpu, overhead_ns: 10}
          m_cpu: {kind: m_cpu, overhead_ns: 5}
          noc: {kind: router, overhead_ns: 1}
          hbm: {kind: hbm, overhead_ns: 20}
          sram: {kind: sram, overhead_ns: 4}
          pe: {template: pe, count: 2}
        links:
          - {connect: chain, among: [pcie_ep, io_cpu, m_cpu, noc]}
          - {src: [hbm, sram, pe*.cpu, pe*.dma], dst: noc, bw_gbs: 100}
    nodes:
      sip: {template: package, count: 2}
"""
IN_AND_OUT_NS = 119 + 116


def shard(pe, nbytes, **more):
    return {"pe": pe, "nbytes": nbytes, **more}


def tensor(*shards, access="read"):
    return {"shards": list(shards), "access": access}


def launch(*args, name="k", **more):
    return {"id": name, "type": "kernel_launch", "args": list(args), **more}


def alone(request, chip=CHIP):
    return run(chip, [request])["k"]


def test_a_pe_reads_computes_writes_and_reports():
    args = tensor(shard("sip0.pe0", 1000)), tensor(shard("sip0.pe0", 500), access="write")
    row = alone(launch(*args, operator={"flops": 50_000}))
    # Read 36, compute 7 + 50,000 / 1,000 per ns, write 28.
    assert (row["pe_exec_ns"], row["total_ns"], row["formula_ns"]) == approx((121, 356, 356))
    assert row["path"] == ["sip0.pcie_ep", "sip0.io_cpu", "sip0.m_cpu", "sip0.noc", "sip0.pe0.cpu"]


def test_a_tensor_may_be_read_and_written():
    assert alone(launch(tensor(shard("sip0.pe0", 1000), access="read_write")))["pe_exec_ns"] == 36 + 33


@pytest.mark.parametrize(("quant", "compute_ns"), [("bfloat16", 12), ("fp8", 6), ("int4_wo", 12)])
def test_an_operator_is_charged_its_flops_and_not_its_memory_time(quant, compute_ns):
    gemm = {"op": "gemm", "quant": quant, "m": 10, "n": 20, "k": 30}  # 12,000 FLOPs
    assert alone(launch(tensor(shard("sip0.pe0", 0)), operator=gemm))["pe_exec_ns"] == approx(26 + 7 + compute_ns)


def test_flops_are_split_by_bytes_and_the_slowest_pe_is_reported():
    row = alone(launch(tensor(shard("sip0.pe0", 1000), shard("sip1.pe1", 3000)), operator={"flops": 40_000}))
    # The second has three quarters: it reads for 56 and computes for 7 + 30.
    assert (row["pe_exec_ns"], row["total_ns"]) == approx((93, IN_AND_OUT_NS + 93))
    assert row["path"][-1] == "sip1.pe1.cpu"


def test_the_slowest_pe_need_not_be_the_last_to_report():
    far = with_overrides(topology(CHIP), ["sip1.pcie_ep:overhead_ns=600"])
    row = alone(launch(tensor(shard("sip0.pe0", 3000), shard("sip1.pe0", 1000))), far)
    assert (row["pe_exec_ns"], row["total_ns"]) == (56, IN_AND_OUT_NS + 2 * 500 + 36)


def test_packages_run_at_the_same_time_and_each_is_entered_once():
    one_at_a_time = CHIP.replace("overhead_ns: 100", "overhead_ns: 100, slots: 1")
    row = alone(launch(tensor(shard("sip*.pe*", 0)), tensor(shard("sip*.pe0", 0), access="write")), one_at_a_time)
    assert (row["total_ns"], row["waits"]) == (IN_AND_OUT_NS + 26 + 23, {})


def test_the_transfers_of_one_launch_contend():
    row = alone(launch(tensor(shard("sip0.pe*", 1000))))
    # Two payloads share the HBM's link, so each drains for 20 instead of 10.
    assert (row["formula_ns"], row["total_ns"], row["pe_exec_ns"]) == approx((271, 281, 46))
    assert row["waits"] == approx({"sip0.hbm->sip0.noc": 10})


def test_the_shortfall_of_the_critical_path_comes_off_its_earliest_waits():
    work = [
        dma("holds_the_channel", "sip0.pe1.dma", "sip0.sram", 30_000),
        dma("shares_the_link", "sip0.sram", "sip0.hbm", 100_000, at_ns=250),
        launch(tensor(shard("sip0.pe0", 1000), shard("sip0.pe1", 100, memory="sram"))),
    ]
    row = run(CHIP, work)["k"]
    # Alone, pe0's read (36) is longer than pe1's (7 + 3 + 1) by 25. But pe1 waits from 119 until 7 + 300 for its
    # channel, which is 188, and then loses 1 on the link.
    assert (row["formula_ns"], row["total_ns"]) == approx((271, 307 + 12 + 116))
    assert row["waits"] == approx({"sip0.pe1.dma": 188 - 25, "sip0.sram->sip0.noc": 1})


def test_a_compute_unit_runs_one_kernel_at_a_time():
    two = [launch(tensor(shard("sip0.pe0", 0)), name=name, operator={"flops": 50_000}) for name in "jk"]
    # The second reads 26 later, and then finds 31 of the first's 57 still to go.
    assert run(CHIP, two)["k"]["waits"] == approx({"sip0.pe0.dma": 26, "sip0.pe0.alu": 31})


def test_nbytes_is_the_largest_of_each_packages_first_shard():
    first = tensor(shard("sip0.pe1", 100), shard("sip0.pe0", 9000), shard("sip1.pe0", 300))
    assert alone(launch(2.5, first, tensor(shard("sip1.pe0", 7000))))["nbytes"] == 300


def test_scalars_cause_no_traffic():
    shards = tensor(shard("sip0.pe0", 1000))
    assert alone(launch(1, {"name": "alpha", "value": 0.5}, shards))["total_ns"] == IN_AND_OUT_NS + 36


@pytest.mark.parametrize("args", [(), (1, "two")])
def test_a_launch_with_no_tensor_takes_no_time(args):
    row = alone(launch(*args, operator={"flops": 1e9}, at_ns=5))
    assert [row[key] for key in ("start_ns", "total_ns", "formula_ns", "pe_exec_ns", "nbytes")] == [5, 0, 0, 0, 0]
    assert row["path"] == []


@pytest.mark.parametrize("home", [{"memory": "sram"}, {"memory": "sip0.sram"}, {"pa": "0x00_00_01_0000000000"}])
def test_a_shard_names_its_memory_by_kind_id_or_address(home):
    assert alone(launch(tensor(shard("sip0.pe0", 100, **home))))["pe_exec_ns"] == 7 + 3 + 1


FLAT = """
    nodes:
      a_unwired: {kind: hbm}
      hbm: {kind: hbm}
      dma0: {kind: pe_dma, overhead_ns: 1}
      dma1: {kind: pe_dma, overhead_ns: 10}
      pe.first: {kind: pe_dma, overhead_ns: 100}
      pe.second: {kind: pe_dma, overhead_ns: 1000}
    links: [{src: [dma*, pe.*], dst: hbm}]
"""


@pytest.mark.parametrize(("pe", "overhead_ns"), [("dma0", 1), ("dma1", 10), ("pe", 100), ("pe.second", 1000)])
def test_each_dma_engine_can_be_launched_on_and_takes_a_memory_that_it_reaches(pe, overhead_ns):
    assert alone(launch(tensor(shard(pe, 8))), FLAT)["pe_exec_ns"] == 2 * overhead_ns


def test_pes_take_equally_near_memories_in_turn():
    slices = CHIP.replace("kind: hbm,", "kind: hbm, count: 2,").replace("[hbm,", "[hbm*,")
    assert alone(launch(tensor(shard("sip0.pe*", 1000))), slices)["waits"] == {}


@pytest.mark.parametrize(
    ("figure", "expected"),
    [
        ("", "chip.yaml:6: fp8_tc_flops: … does not give it"),
        (", fp8_tc_flops: 0", "chip.yaml:6: fp8_tc_flops: … more than zero"),
        (", fp8_tc_flops: 1e-320", "operator: would compute for inf ns"),
    ],
)
def test_flops_are_strict_when_a_kernel_needs_them(figure, expected):
    chip, shards = CHIP.replace(", fp8_tc_flops: 2 TFLOPS", figure), tensor(shard("sip0.pe0", 0))
    assert alone(launch(shards, operator={"flops": 1000}), chip)["pe_exec_ns"] == approx(26 + 7 + 1)
    assert_problems(problems(alone, launch(shards, operator={"flops": 1, "compute_type": "fp8"}), chip), expected)


def test_mistakes_in_shards_point_at_the_shard():
    work = """
        transactions:
          - type: kernel_launch
            args:
              - shards:
                  - {pe: sip0.pe0, nbytes: 1}
                  - {pe: sip0.pe7, nbytes: 1}
          - {type: kernel_launch, args: [{shards: [{pe: sip0.pe0, nbytes: 1, memory: sip1.hbm}]}]}
    """
    assert_problems(problems(run, CHIP, work), "work.yaml:6: pe: no PE matches", "work.yaml:7: args: … unreachable")
