"""What a query gets from a table: its row, a point between rows, a point beyond them, or another slice's efficiency."""

import pytest
from pytest import approx

from aisim_gui.operators import Pricer
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.operators import ContextAttention, CustomAllReduce, Gemm, GenerationAttention, Nccl, OperatorEntry

GEMM = ("gemm/trtllm/1.0/gemm", "gemm_dtype m n k latency")
NCCL = ("comm/nccl/2.0/nccl", "op_name nccl_dtype num_gpus message_size latency")
HEAD_COLUMNS = "kv_cache_dtype batch_size isl step num_heads num_key_value_heads head_dim latency"


def answer(system, operator, mode="silicon"):
    cost = Pricer(system, mode).price(operator)
    return approx(cost.latency_ms), cost.source, cost.basis


@pytest.fixture
def gemms(toy, write_table):
    """Speed of light is 0.02 ms for the first row, and in proportion to m × k for the others."""
    write_table(
        *GEMM,
        ("bfloat16", 1000, 1000, 1000, 0.05),
        ("bfloat16", 2000, 1000, 1000, 0.09),
        ("bfloat16", 1000, 1000, 3000, 0.11),
        ("bfloat16", 2000, 1000, 3000, 0.19),
        ("bfloat16", 1000, 1000, 1000, 0.5),
    )
    return toy()


@pytest.mark.parametrize(
    ("mode", "source"), [("silicon", "silicon"), ("hybrid", "silicon"), ("empirical", "empirical")]
)
@pytest.mark.parametrize(
    ("m", "n", "k", "latency_ms", "basis"),
    [
        (1000, 1000, 1000, 0.05, "measured"),  # the first of its two rows
        (1250, 1000, 1000, 0.06, "interpolated"),
        (1500, 1000, 2000, 0.11, "interpolated"),
        (6000, 1000, 1000, 0.27, "extrapolated"),
        (1500, 2000, 1000, 0.14, "extrapolated"),
        (500, 1000, 1000, 0.03 + 0.01, "extrapolated"),  # 0.03 ms of start-up does not shrink
    ],
)
def test_gemm(gemms, mode, source, m, n, k, latency_ms, basis):
    assert answer(gemms, Gemm(m=m, n=n, k=k), mode) == (latency_ms, source, basis)


def test_the_notes_name_the_rows(gemms):
    assert Pricer(gemms).price(Gemm(m=1500, n=1000, k=1000)).notes == (
        "trtllm 1.0, 2 rows at n 1000, k 1000, m 1000–2000",
    )


def test_an_unmeasured_quant_borrows_efficiency_except_in_silicon_mode(gemms):
    operator = Gemm(quant="fp8", m=1000, n=1000, k=1000)
    assert answer(gemms, operator, "hybrid") == (0.03 + 0.02 * 0.5 * 0.70 / 0.45, "empirical", "extrapolated")
    with pytest.raises(InputError, match="no rows with quant fp8"):
        answer(gemms, operator)


def test_a_row_faster_than_light_stands_and_only_estimates_are_raised(toy, write_table):
    write_table(*GEMM, ("bfloat16", 1000, 1000, 1000, 0.001))
    row, beyond = (Pricer(toy()).price(Gemm(m=m, n=1000, k=1000)) for m in (1000, 2000))
    assert (row.latency_ms, row.source, row.sol.math_ms) == (approx(0.001), "silicon", approx(0.02))
    assert "faster than the speed of light" in row.basis_in_full
    assert beyond.latency_ms == approx(0.04) and "raised to the speed of light" in beyond.notes


def test_energy_is_known_only_where_every_row_has_power(toy, write_table):
    rows = [("bfloat16", m, 10, 10, m, power) for m, power in ((1, 100.0), (3, 300.0), (5, None))]
    write_table(GEMM[0], f"{GEMM[1]} power", *rows)
    entries = [OperatorEntry("gemm", Gemm(m=m, n=10, k=10), count=2) for m in (1, 2, 4)]
    breakdown = Pricer(toy()).price_all(entries)
    assert [priced.cost.energy_wms for priced in breakdown.operators] == approx([2 * 100, 2 * 400, 0])
    assert not breakdown.energy_is_complete
    assert Pricer(toy()).price_all(entries[:2]).energy_is_complete
    assert Pricer(toy(), "empirical").price_all(entries).total.energy_wms == 0


def test_generation_rows_are_keyed_by_isl_plus_step(toy, write_table):
    rows = [("bfloat16", 1, 1, 99, 8, 2, 64, 1.0), ("bfloat16", 1, 100, 200, 8, 2, 64, 2.0)]
    write_table("attention/trtllm/1.0/generation_attention", HEAD_COLUMNS, *rows)
    shape = {"batch": 1, "heads": 8, "kv_heads": 2, "head_dim": 64}
    assert answer(toy(), GenerationAttention(seq=100, **shape)) == (1.0, "silicon", "measured")
    assert answer(toy(), GenerationAttention(seq=150, **shape)) == (1.25, "silicon", "interpolated")
    with pytest.raises(InputError, match="window 16"):
        answer(toy(), GenerationAttention(seq=100, window=16, **shape))


def test_rows_with_a_kv_head_for_each_head_form_one_series(toy, write_table):
    rows = [("bfloat16", 1, 1, 99, heads, heads, 64, ms) for heads, ms in ((8, 1.0), (16, 3.0))]
    write_table("attention/trtllm/1.0/generation_attention", HEAD_COLUMNS, *rows)
    operator = GenerationAttention(batch=1, seq=100, heads=12, kv_heads=12, head_dim=64)
    assert answer(toy(), operator) == (2.0, "silicon", "interpolated")


def test_context_attention(toy, write_table):
    rows = [
        ("bfloat16", "bfloat16", 1, isl, 0, 10, 5, 100, ms) for isl, ms in ((100, 0.01), (1600, 0.64), (2000, 0.81))
    ]
    write_table("attention/trtllm/1.0/context_attention", f"attn_dtype {HEAD_COLUMNS}", *rows)
    shape = {"batch": 1, "heads": 10, "kv_heads": 5, "head_dim": 100}
    assert answer(toy(), ContextAttention(seq=2000, **shape)) == (0.81, "silicon", "measured")
    # 100, 400 and 1600 to the power 1.5 are as 1, 8 and 64.
    assert answer(toy(), ContextAttention(seq=400, **shape)) == (0.08, "silicon", "interpolated")
    # The second half of a causal prefill is three quarters of its work.
    assert answer(toy(), ContextAttention(seq=1000, prefix=1000, **shape)) == (0.61, "silicon", "extrapolated")


@pytest.fixture
def all_reduces(toy, write_table):
    rows = [(2, 100, 0.004), (2, 10**6, 0.05), (4, 100, 0.01), (4, 10**6, 0.07)]
    write_table(*NCCL, *(("all_reduce", "half", *row) for row in rows))
    return toy()


@pytest.mark.parametrize(
    ("gpus", "elements", "latency_ms", "basis"),
    [
        (3, 10**6, 0.06, "interpolated"),
        (4, 1, 0.01 - 0.99 * 3e-6, "extrapolated"),
    ],
)
def test_collectives(all_reduces, gpus, elements, latency_ms, basis):
    operator = Nccl(collective="all_reduce", gpus=gpus, elements=elements)
    assert answer(all_reduces, operator) == (latency_ms, "silicon", basis)


def test_a_custom_all_reduce_without_a_table_borrows_from_nccl(all_reduces):
    assert answer(all_reduces, CustomAllReduce(gpus=4, elements=10**6), "hybrid") == (0.07, "empirical", "extrapolated")


@pytest.mark.parametrize(("kernels", "latency_ms"), [(("custom_eager", "custom_graph"), 2), (("custom_eager",), 1)])
def test_eager_rows_count_only_where_there_are_no_others(toy, write_table, kernels, latency_ms):
    rows = [(kernel, 2, 128, ms) for ms, kernel in enumerate(kernels, start=1)]
    write_table("comm/vllm/1.0/custom_allreduce", "kernel_source num_gpus message_size latency", *rows)
    assert answer(toy(), CustomAllReduce(gpus=2, elements=128)) == (latency_ms, "silicon", "measured")
