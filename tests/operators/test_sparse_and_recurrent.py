"""The formulas and tables of sparse attention, recurrent layers and experts without a gate."""

import pytest
from pytest import approx

from aisim_gui import Gemm, Pricer, load_system
from aisim_gui.spec.operators import (
    ContextConv,
    ContextScan,
    DsaIndexer,
    GenerationConv,
    GenerationDsaBlock,
    GenerationScan,
    Moe,
    SparseMla,
)

SCAN = {"heads": 4, "heads_per_key": 2, "key_dim": 8, "value_dim": 16}
GLM = {"hidden": 6144, "q_rank": 2048, "key_dim": 192, "value_dim": 256}


@pytest.mark.parametrize(
    ("operator", "flops", "nbytes"),
    [
        # The three queries see 3, 4 and 5 keys, or with a limit of 4, they see 3, 4 and 4.
        (DsaIndexer(batch=2, seq=3, prefix=2, heads=5, head_dim=10), 2 * 2 * 5 * 10 * 12, 2 * (5 * 14 + 150 + 8 * 12)),
        (SparseMla(batch=1, seq=3, prefix=2, heads=5, topk=4), 2176 * 5 * 11, 2176 * 5 * 3 + 576 * 2 * 5),
        (SparseMla(batch=1, seq=1, prefix=999, heads=5, topk=4, kv_quant="fp8"), 2176 * 5 * 4, 2176 * 5 + 576 * 4),
        (ContextConv(batch=2, seq=7, channels=10), 0, 2 * 2 * 2 * 10 * (7 + 3)),
        (ContextScan(batch=1, seq=7, **SCAN), 6 * 7 * 4 * 128, 2 * 7 * 2 * (16 + 64) + 2 * 4 * 4 * 128),
        (GenerationScan(batch=1, rule="mamba2", state="bfloat16", **SCAN), 4 * 4 * 128, 4 * 80 + 2 * 2 * 4 * 128),
        (Moe(tokens=1, hidden=10, inter=20, experts=4, topk=1, gated=False), 2 * 2 * 200, 2 * (20 + 40 + 400)),
    ],
)
def test_work_and_bytes(operator, flops, nbytes):
    assert (sum(each for _, each in operator.compute_work()), operator.moved_bytes()) == (flops, nbytes)


def test_one_table_holds_the_convolution_and_the_scan(toy, write_table):
    header = "kernel_source phase batch_size seq_len d_conv num_k_heads head_k_dim num_v_heads head_v_dim latency"
    kernels = [("causal_conv1d_fn", "context"), ("chunk_rule", "context")]
    kernels += [("causal_conv1d_update", "generation"), ("recurrent_rule", "generation")]
    rows = [(*kernel, 2, 1, 4, 2, 8, 4, 16, float(time)) for time, kernel in enumerate(kernels, start=1)]
    write_table("linear_attention/vllm/1/gdn", header, *rows)
    operators = ContextConv(batch=2, seq=1, channels=96), ContextScan(batch=2, seq=1, **SCAN)
    operators += GenerationConv(batch=2, channels=96), GenerationScan(batch=2, **SCAN)
    assert [Pricer(toy(), "silicon").price(each).latency_ms for each in operators] == [1, 2, 3, 4]


def test_a_sparse_block_is_chosen_by_its_sizes_and_its_indexer(toy, write_table):
    header = "op_name architecture kv_cache_dtype gemm_type num_heads batch_size isl step latency"
    kinds = [
        ("dsa", "DeepseekV32ForCausalLM"),
        ("dsa", "GlmMoeDsaForCausalLM"),
        ("skip_indexer", "GlmMoeDsaForCausalLM"),
    ]
    rows = [(*kind, "bfloat16", "bfloat16", 8, 1, 1, 99, float(time)) for time, kind in enumerate(kinds, start=1)]
    write_table("sparse_attention/vllm/1/dsa_generation_module", header, *rows)
    shapes = {}, GLM | {"index_heads": 32}, GLM | {"index_heads": 0}
    blocks = [GenerationDsaBlock(batch=1, seq=100, heads=8, **shape) for shape in shapes]
    assert [Pricer(toy(), "silicon").price(block).latency_ms for block in blocks] == [1, 2, 3]


def test_each_backend_has_its_own_rows_and_a_system_without_tables_learns_from_them(toy):
    h200, gemm = load_system("h200_sxm"), Gemm(quant="fp8", m=8, n=512, k=512)
    costs = {backend: Pricer(h200, backend=backend).price(gemm) for backend in ("trtllm", "sglang", "vllm")}
    assert all(cost.basis_in_full.startswith(f"measured: {backend}") for backend, cost in costs.items())
    assert Pricer(toy(), backend="vllm", learns_from=["h200_sxm"]).price(gemm).start_up_ms < costs["trtllm"].start_up_ms


def test_vllm_takes_block_fp8_gemms_from_sglang():
    gemm = Gemm(quant="fp8_block", m=8, n=4096, k=4096)
    cost = Pricer(load_system("b200_sxm"), backend="vllm").price(gemm)
    assert (cost.latency_ms, cost.notes[0][:6]) == (approx(0.011, rel=0.1), "sglang")
