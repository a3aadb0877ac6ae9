"""Interpolation against measurements that were taken out of the bundled H100 tables. Run with -s for the figures."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aisim_gui.operators import Pricer
from aisim_gui.operators.catalog import find_tables
from aisim_gui.spec.operators import ContextAttention, Gemm, GenerationAttention
from aisim_gui.spec.system import load_system

BF16_ATTENTION = [("kv_cache_dtype", "=", "bfloat16"), ("head_dim", "=", 128), ("window_size", "=", 0)]
FILTERS = {
    "gemm": [("gemm_dtype", "=", "bfloat16")],
    "generation_attention": BF16_ATTENTION,
    "context_attention": [*BF16_ATTENTION, ("attn_dtype", "=", "bfloat16")],
}


def operator_of(table, row):
    if table == "gemm":
        return Gemm(m=row["m"], n=row["n"], k=row["k"])
    kind = ContextAttention if table == "context_attention" else GenerationAttention
    heads = {"heads": row["num_heads"], "kv_heads": row["num_key_value_heads"], "head_dim": row["head_dim"]}
    return kind(batch=row["batch_size"], seq=row["isl"] + row["step"], **heads)


# The first bound is the project's target, the next two are aiconfigurator's own errors, and the last is as loose.
@pytest.mark.parametrize(
    ("table", "held_out_by", "bound_percent"),
    [
        ("gemm", ("n", "k"), 3.5),
        ("gemm", (), 4.51),
        ("generation_attention", (), 8.51),
        ("context_attention", (), 8.51),
    ],
)
def test_mean_error_with_a_tenth_held_out(tmp_path, table, held_out_by, bound_percent):
    system = load_system("h100_sxm")
    path = find_tables(system)[table].path
    measured = pq.read_table(path, filters=FILTERS[table])
    groups = np.arange(len(measured))
    if held_out_by:
        groups = np.unique(np.array([measured[key] for key in held_out_by]), axis=1, return_inverse=True)[1].ravel()
    errors = []
    for seed in range(3):
        count = groups.max() + 1
        held_out = np.isin(groups, np.random.default_rng(seed).choice(count, count // 10, replace=False))
        thinned = tmp_path / str(seed) / path.relative_to(system.data_dir)
        thinned.parent.mkdir(parents=True)
        pq.write_table(measured.filter(pa.array(~held_out)), thinned)
        pricer = Pricer(replace(system, data_dir=tmp_path / str(seed)), "silicon")
        for row in measured.filter(pa.array(held_out)).to_pylist():
            cost = pricer.price(operator_of(table, row))
            assert cost.basis != "measured"
            errors.append(100 * abs(cost.latency_ms / row["latency"] - 1))
    median, mean, p95 = np.median(errors), np.mean(errors), np.percentile(errors, 95)
    print(f"\n{table} by {held_out_by or 'row'}: median {median:.2f}%, mean {mean:.2f}%, p95 {p95:.1f}%")
    assert mean <= bound_percent
