"""Launches that are tiled over a chip, against bytes and times worked out by hand."""

import random
from collections import OrderedDict

import numpy as np
import pytest
from building import assert_problems, dma, document, problems, run, traced
from pytest import approx

from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.difference import difference
from aisim_gui.analysis.result import Result
from aisim_gui.engine.planning.tiling.reuse import Waves
from aisim_gui.engine.planning.tiling.tiles import tilings
from aisim_gui.spec.mapping import Mapping
from aisim_gui.spec.operators import OPERATORS
from aisim_gui.spec.topology.reader import read_topology

# Two dies, each with two PEs of 1,000 FLOP/ns, a cache and a stack. Nothing has a latency.
CHIP = """
templates:
  pe:
    nodes:
      dma: {kind: pe_dma}
      unit: {kind: pe_compute, bfloat16_tc_flops: 1 TFLOPS}
      sram: {kind: sram, capacity_bytes: 64 KiB}
    links: [{src: dma, dst: sram}]
  die:
    nodes:
      pe: {template: pe, count: 2}
      l2: {kind: sram, transit: true, capacity_bytes: 1 GiB}
      noc: {kind: router}
      hbm: {kind: hbm, bw_gbs: 1000, capacity_bytes: 1 GiB}
    links:
      - {src: pe*.dma, dst: l2}
      - {src: noc, dst: [l2, hbm]}
nodes:
  die: {template: die, count: 2}
links:
  - {src: die0.noc, dst: die1.noc}
"""
PANEL = 2 * 64 * 256  # the bytes of 64 rows of the input, or 64 columns of the weights, at k = 256
TILE = 2 * 64 * 64  # the bytes of one tile of the result
TILE_NS = 2 * 64 * 64 * 256 / 1000


def chip(*changes, text=CHIP):
    return read_topology(document(text, "chip.yaml"), changes)


def launch(mapping="auto", name="k", **operator):
    return {"id": name, "type": "kernel_launch", "operator": operator, "mapping": mapping}


def gemm(m=128, n=128, k=256, **mapping):
    return launch({"tile_m": 64, "tile_n": 64, "split_k": 1} | mapping, op="gemm", m=m, n=n, k=k)


def tiled(entry, *changes, text=CHIP):
    """Return the launch's time, its kernel, and the bytes at each level."""
    _, trace = traced(chip(*changes, text=text), [entry])
    (kernel,) = trace.kernels[0]
    return trace.makespan_ns, kernel, {level.name: level.nbytes for level in kernel.levels}


def test_a_wave_shares_its_panels_in_each_cache():
    # 2 × 2 tiles go down the columns, so each die reads both input panels and one weight panel.
    total_ns, kernel, nbytes = tiled(gemm())
    assert (kernel.tiles, kernel.waves, kernel.limit) == (4, 1, "compute")
    assert nbytes == {"PE SRAM": 8 * PANEL, "L2": 8 * PANEL + 4 * TILE, "HBM": 6 * PANEL + 4 * TILE}
    assert kernel.levels[1].hit_share == approx(1 / 4)
    assert total_ns == approx(TILE_NS)


@pytest.mark.parametrize(("n", "waves"), [(256, 2), (320, 3), (257, 3)])
def test_compute_takes_whole_waves_of_whole_tiles(n, waves):
    assert tiled(gemm(n=n))[0] == approx(waves * TILE_NS)
    slower = tiled(gemm(n=n), "*.unit:compute_efficiency=0.5", "*.unit:overhead_ns=7")
    assert slower[0] == approx(waves * (2 * TILE_NS + 7))
    assert (slower[1].peak_flops, slower[1].sustained_flops) == approx((4e12, 2e12))


def test_loads_overlap_with_compute_and_the_slower_sets_the_time():
    total_ns, kernel, _ = tiled(gemm(), "*.hbm:bw_gbs=10")
    assert (total_ns, kernel.limit, kernel.levels[2].roof_gbs) == (
        approx((6 * PANEL + 4 * TILE) / 20),
        "HBM",
        approx(20),
    )


def test_a_narrow_link_between_the_dies_lowers_the_roof_of_the_memory():
    narrow = chip("die0.noc->die1.noc:bw_gbs=1")
    # Each way, half of one die's three panels cross, and half of the other die's two results.
    result = Result(*traced(narrow, [gemm()]))
    assert result.makespan_ns == approx(3 * PANEL / 2 + TILE)
    limits = {result.fabric.names[place] for place in result.trace.kernels[0][0].levels[2].limited_by}
    assert limits == {"die0.noc->die1.noc", "die1.noc->die0.noc"}
    assert str(bound_of(result)).startswith("Bound by router → router links: both at 100%")
    assert str(bound_of(Result(*traced(chip(), [gemm()])))).startswith("Bound by compute")


def test_a_cache_keeps_panels_for_later_waves_only_as_far_as_they_fit():
    # Each of 8 waves reads the same 2 input panels, and a new weight panel on each die.
    wide = gemm(n=1024)
    assert tiled(wide)[2]["HBM"] == 2 * (2 + 8) * PANEL + 32 * TILE
    # A die uses 3 panels in a wave. With room for 1.5, half of the input is fetched again in each later wave.
    assert tiled(wide, f"*.l2:capacity_bytes={3 * PANEL // 2}")[2]["HBM"] == 2 * (2 + 8 + 7) * PANEL + 32 * TILE
    assert tiled(wide, "*.l2:capacity_bytes=0")[2]["HBM"] == 64 * PANEL + 32 * TILE
    assert tiled(gemm(n=1024, caches=False))[2] == {"PE SRAM": 64 * PANEL, "HBM": 64 * PANEL + 32 * TILE}
    told = traced(chip("*.l2:capacity_bytes=0"), [wide])[1].transactions.details[0]
    assert told["capacity"].startswith("the operands (832 KiB) spill through L2")


@pytest.mark.parametrize(("panels", "tolerance"), [(10_000, 0), (8, 0.35)])
def test_misses_agree_with_a_cache_simulated_slab_by_slab(panels, tolerance):
    one_cache = CHIP.replace("count: 2}\n      l2", "count: 9}\n      l2").replace("die, count: 2", "die, count: 1")
    one_cache = one_cache.partition("links:\n  - {src: die0")[0]
    entry = gemm(m=64 * 9, n=64 * 12)
    (tiles,) = tilings(OPERATORS["gemm"](**entry["operator"]), Mapping(**entry["mapping"]), 9)
    held, misses, chance = OrderedDict(), 0, random.Random(1)
    for wave in np.arange(tiles.count).reshape(-1, 9):
        for slab in range(8):
            for number, operand in enumerate(tiles.operands):
                for key in ((number, panel, slab) for panel in operand.panel_of(wave).tolist()):
                    misses += key not in held
                    if key not in held and len(held) == 8 * panels:
                        del held[chance.choice(list(held))]
                    held[key] = None
    nbytes = tiled(entry, f"*.l2:capacity_bytes={panels * PANEL}", text=one_cache)[2]
    assert nbytes["HBM"] - tiles.output_bytes == approx(misses * PANEL / 8, rel=tolerance)


def test_every_tile_of_a_gemm_is_computed_once():
    gemm_ = OPERATORS["gemm"](m=7 * 16, n=5 * 16, k=64)
    (tiles,) = tilings(gemm_, Mapping(tile_m=16, tile_n=16, split_k=2), 9)
    rows, columns = (operand.panel_of(np.arange(70)).tolist() for operand in tiles.operands)
    assert sorted(zip(rows, columns, strict=True)) == [
        (part * 7 + row, part * 5 + column) for part in range(2) for row in range(7) for column in range(5)
    ]
    assert Waves(tiles, 9).tiles_by_pe.tolist() == [8, 8, 8, 8, 7, 8, 8, 8, 7]


def test_only_the_first_load_and_the_last_store_pay_their_latency():
    # The furthest stack is 5 + 30 ns away, and takes 100 ns. The last results go as far as the cache.
    changes = "*.dma->*.l2:latency_ns=5", "die0.noc->die1.noc:latency_ns=30", "*.hbm:overhead_ns=100"
    assert tiled(gemm(n=256), *changes)[0] == approx(2 * 35 + 100 + 2 * TILE_NS + 5)


def test_bytes_in_flight_limit_a_pe_by_the_round_trips_of_its_hits_and_misses():
    # A hit takes 10 ns, and 3 of 4 loads miss, which adds 100. A store's round trip is that of a hit.
    changes = "*.dma->*.l2:latency_ns=5", "*.hbm:overhead_ns=100", "*.dma:outstanding_bytes=85"
    assert tiled(gemm(), *changes)[0] == approx(110 + 2 * PANEL * (10 + 75) / 85 + 5 + TILE * 10 / 85)


def test_a_split_sum_passes_its_partial_results_through_the_cache():
    total_ns, kernel, nbytes = tiled(gemm(m=64, n=64, split_k=4), "*.dma->*.l2:bw_gbs=128")
    assert nbytes["L2"] == 2 * PANEL + 2 * 4 * 2 * TILE + TILE  # four partial sums in float32, out and back
    assert total_ns == approx(TILE_NS / 4 + (2 * 2 * TILE + TILE / 4) / 128)
    assert kernel.tile == "64 × 64, k in 4 parts"


def test_the_choice_fills_the_pes_and_fits_their_sram():
    _, kernel, _ = tiled(launch(op="gemm", m=1024, n=1024, k=1024))
    tile_m, tile_n = kernel.choices["tile_m"], kernel.choices["tile_n"]
    assert 4 * tile_m * tile_n + 2 * 2 * 32 * (tile_m + tile_n) <= 64 * 1024
    assert kernel.compute_ns == approx(2 * 1024**3 / 4000, rel=0.03)
    assert tiled(launch(op="gemm", m=8, n=8, k=2**16))[1].choices["split_k"] == 4
    assert (
        tiled(launch(op="matmul", m=64, n=64, k=64), "*.sram:capacity_bytes=1 KiB")[1].name == "gemm 64×64×64 bfloat16"
    )


def test_a_kernel_and_a_copy_share_the_memory_and_priority_decides_between_them():
    slow, moved_bytes = chip("*.hbm:bw_gbs=10"), (6 * PANEL + 4 * TILE) // 2
    copy = dma("copy", "die0.noc", "die0.hbm", moved_bytes, priority=1)
    results = run(slow, [gemm(), copy])
    assert (results["k"]["total_ns"], results["copy"]["total_ns"]) == approx((2 * moved_bytes / 10, moved_bytes / 10))
    assert sum(results["k"]["waits"].values()) == approx(results["k"]["total_ns"] - results["k"]["formula_ns"])


def test_operands_lie_where_the_mapping_says_and_avoid_a_failed_stack():
    one_stack_ns = (6 * PANEL + 4 * TILE) / 10
    assert tiled(gemm(memory="die0.hbm"), "*.hbm:bw_gbs=10")[0] == approx(one_stack_ns)
    assert tiled(gemm(), "*.hbm:bw_gbs=10", "die1.hbm:failed=true")[0] == approx(one_stack_ns)
    assert tiled(gemm(memory="die0.hbm", weight_memory="die1.hbm"), "*.hbm:bw_gbs=10")[0] == approx(
        (4 * PANEL + 4 * TILE) / 10
    )
    # One die's PEs use its own stack, in two waves.
    assert tiled(gemm(pes="die0.*"), "*.hbm:bw_gbs=10")[0] == approx((4 * PANEL + 4 * TILE) / 10)


def test_an_sram_beside_the_routes_serves_as_a_cache():
    beside = CHIP.replace("pe*.dma, dst: l2", "pe*.dma, dst: noc").replace("transit: true, ", "")
    assert tiled(gemm(), text=beside)[2] == tiled(gemm())[2]


def test_attention_reads_keys_up_to_each_tiles_last_query():
    # Two heads share their keys. Each has two tiles, which see 64 and 128 keys, of 2 × 32 × 2 bytes each.
    prefill = launch({"tile_m": 64}, op="context_attention", batch=1, seq=128, heads=2, kv_heads=1, head_dim=32)
    total_ns, _, nbytes = tiled(prefill)
    queries = 2 * 128 * 32 * 2
    assert nbytes["PE SRAM"] == queries + 2 * (64 + 128) * 128
    assert nbytes["HBM"] == 2 * queries + 2 * 128 * 128  # each die fetches the keys
    assert total_ns == approx(4 * 64 * 128 * 32 / 1000)
    assert tiled(prefill, "*.unit:scores_per_ns=8")[0] == approx(total_ns + 64 * 128 / 8)


@pytest.mark.parametrize(
    "operator",
    [
        {"op": "generation_attention", "batch": 4, "seq": 1025, "heads": 8, "kv_heads": 2, "head_dim": 64},
        {"op": "generation_mla", "batch": 4, "seq": 1025, "heads": 1},
        {"op": "elementwise", "tokens": 512, "dim_in": 256, "dim_out": 128},
        {"op": "embedding", "tokens": 512, "hidden": 256},
        {"op": "moe", "tokens": 4, "hidden": 256, "inter": 128, "experts": 8, "topk": 2},
    ],
)
def test_a_streaming_operator_moves_each_byte_once(operator):
    total_ns, _, nbytes = tiled(launch(**operator), "*.hbm:bw_gbs=10")
    moved_bytes = OPERATORS[operator["op"]](**operator).moved_bytes()
    assert (nbytes["HBM"], total_ns) == approx((moved_bytes, moved_bytes / 20), rel=1e-4)


def test_a_block_runs_its_kernels_in_turn_and_an_empty_operator_takes_no_time():
    block = launch(op="generation_mla_block", batch=1, seq=64, heads=2, hidden=256, q_rank=64)
    assert len(traced(chip(), [block])[1].kernels[0]) == 6
    assert run(chip(), [gemm(m=0)])["k"]["total_ns"] == 0


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (gemm(m=2**15, n=2**15), "operator: … does not fit in die0.hbm, which holds 1 GiB"),
        (gemm(memory="sram"), "memory: 72 KiB does not fit in die0.pe0.sram, which holds 64 KiB"),
        (gemm(tile_m=128, tile_n=128), "tile_m: a tile needs 96 KiB, and a PE's SRAM holds 64 KiB"),
        (gemm(weight_memory="dram*"), "weight_memory: … has no node 'dram*'"),
        (gemm(pes=[]), "at least one PE"),
        (gemm(input="fp8"), "belongs to op: matmul"),
        (gemm(m=10**9, k=10**9), "past the limit"),
        (launch("atuo", op="gemm", m=1, n=1, k=1), "expected auto … 'atuo'"),
        (launch({"tile_n": 8}, op="embedding", tokens=1, hidden=1), "tile_n: does not apply to embedding"),
        (launch({"tile_n": 8}, op="softmax", rows=1, cols=1), "tile_n: belongs to a tiled operator"),
        (launch(op="p2p", tokens=1, hidden=1), "runs between chips"),
        (launch(flops=1e9), "needs an operator with a shape"),
        (launch(op="gemm", quant="fp8", m=1, n=1, k=1), "fp8_tc_flops … does not give it"),
    ],
)
def test_a_launch_that_cannot_run_is_explained(entry, message):
    assert_problems(problems(run, chip(), [entry]), message)


def test_a_matmuls_shared_input_crosses_between_the_dies_and_must_fit():
    # Each of 4 PEs reads all 2,048 B of the input, half from the other die.
    matmul = launch({"pes": "*"}, op="matmul", m=32, n=4, k=32)
    wide, narrow = (run(chip(f"die0.noc->die1.noc:bw_gbs={bw}"), [matmul])["k"]["total_ns"] for bw in (1, 0.5))
    assert narrow - wide == approx(2 * 1024)
    too_big = launch({"pes": "*", "memory": "sram"}, op="matmul", m=256, n=4, k=256)
    assert_problems(problems(run, chip(), [too_big]), "memory: 130 KiB does not fit in die0.pe0.sram")


@pytest.mark.parametrize("engine", ["flows", "packets"])
@pytest.mark.parametrize("limit", ["die*.hbm:live_transfers=1", "die*.l2:live_transfers=1", "*->*:live_writes=1"])
def test_streams_do_not_queue_for_each_others_turns(engine, limit):
    # A stream lasts the whole phase, so two that took turns would double the time.
    total_ns = tiled(gemm(), f"system:engine={engine}", limit, "*->*:bw_gbs=256")[0]
    assert TILE_NS <= total_ns < 1.2 * TILE_NS


def test_pes_and_stacks_that_a_failure_cuts_off_are_left_out():
    # Two PEs remain, for four tiles.
    total_ns, kernel, _ = tiled(gemm(), "die1.noc:failed=true")
    assert (kernel.pes, total_ns) == (("die0.pe0", "die0.pe1"), approx(2 * TILE_NS))
    assert tiled(gemm(pes="die0.*"), "die0.pe1.unit:failed=true")[1].pes == ("die0.pe0",)
    assert_problems(problems(run, chip("*.unit:failed=true"), [gemm()]), "each of its PEs has failed")
    assert_problems(problems(run, chip("*.hbm:failed=true"), [gemm()]), "every node of the main memory has failed")


def test_too_many_streams_are_refused(monkeypatch):
    monkeypatch.setattr("aisim_gui.engine.planning.tiling.supply.MAX_STREAMS", 3)
    assert_problems(problems(run, chip(), [gemm()]), "4 PEs and 2 memories need more than … give the mapping fewer pes")


def test_an_interleaved_cache_is_not_the_main_memory():
    text = CHIP + "memories: {cache: {among: '*.l2', stripe_bytes: 128}}"
    assert tiled(gemm(), text=text)[2]["HBM"] == 6 * PANEL + 4 * TILE


FLAT = """
nodes:
  dma: {kind: pe_dma, count: 2}
  unit: {kind: pe_compute, count: 2, bfloat16_tc_flops: 1 TFLOPS}
  hbm: {kind: hbm}
links: [{src: dma*, dst: hbm}, {src: dma0, dst: unit1}, {src: dma1, dst: unit0}]
"""


def test_pes_in_no_group_compute_on_the_units_linked_to_them():
    assert tiled(gemm(), text=FLAT)[0] == approx(2 * TILE_NS)
    assert tiled(gemm(pes="dma0"), "unit1:bfloat16_tc_flops=4 TFLOPS", text=FLAT)[0] == approx(TILE_NS)


def test_a_compute_unit_that_no_pe_uses_is_named():
    text = CHIP.replace("unit: {kind: pe_compute,", "unit: {kind: pe_compute, count: 2,")
    assert (
        "without die0.pe0.unit1 and 3 others" in traced(chip(text=text), [gemm()])[1].transactions.details[0]["mapping"]
    )


def test_the_remedy_for_a_chip_without_compute_units_can_be_pasted():
    bare = chip(text=CHIP.replace("unit: {kind: pe_compute, bfloat16_tc_flops: 1 TFLOPS}", ""))
    assert_problems(problems(run, bare, [gemm()]), "write mapping: {pe_flops: 4 TFLOPS}")
    assert run(bare, [gemm(pe_flops="4 TFLOPS")])["k"]["total_ns"] == approx(TILE_NS / 4)


def test_a_bound_that_is_not_saturated_is_named_after_its_level():
    # Each cache needs about 1,500 ns, after a start at 1,000 ns, so it is only 60% busy.
    changes = "*.l2:bw_gbs=100", "*.unit:bfloat16_tc_flops=1e15"
    assert str(bound_of(Result(*traced(chip(*changes), [gemm() | {"at_ns": 1000}])))).startswith("Bound by L2: ")
    # Each PE's own link is narrower than the cache, but it has time to spare.
    changes += ("*.dma->*.l2:bw_gbs=60",)
    assert str(bound_of(Result(*traced(chip(*changes), [gemm() | {"at_ns": 1000}])))).startswith("Bound by L2: ")


def test_the_ranking_joins_the_like_parts_of_many_pes():
    wide = chip("*->*:bw_gbs=1000", text=CHIP.replace("pe, count: 2", "pe, count: 8"))
    result = Result(*traced(wide, [gemm(m=256, n=256)]))
    ranking = result.ranking
    assert ranking.label(result.fabric, 0).startswith("16 like die") and len(ranking.members[0]) == 16
    assert ranking.row_of(result.fabric.place_of["die1.pe7.unit"]) == 0
    assert ranking.waiting_ns.sum() == approx(result.hot_spots.waiting_ns.sum())


def test_a_comparison_lists_new_tiles_and_priorities_but_not_the_bytes_that_follow():
    before, after = (Result(*traced(chip(), [entry])) for entry in (gemm(), gemm(tile_n=32) | {"priority": 2}))
    assert difference(before, after).changes == ("k: tile 64 × 64 → 64 × 32", "k: priority 0 → 2")
