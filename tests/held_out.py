"""Taking measurements out of a bundled table, and pricing them from what is left."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from aisim_gui.operators import Pricer
from aisim_gui.operators.tables.catalog import find_tables
from aisim_gui.spec.operators import ContextAttention, Gemm, GenerationAttention, Nccl
from aisim_gui.spec.system import System, load_system

_ATTENTION = [("kv_cache_dtype", "=", "bfloat16"), ("head_dim", "=", 128)]
FILTERS = {
    "gemm": [("gemm_dtype", "=", "bfloat16")],
    "context_attention": [*_ATTENTION, ("attn_dtype", "=", "bfloat16")],
    "generation_attention": _ATTENTION,
    "nccl": [("nccl_dtype", "=", "half")],
}
AXES = {
    "gemm": ("m", "k", "n"),
    "context_attention": ("isl", "batch_size", "num_heads"),
    "generation_attention": ("step", "batch_size", "num_heads"),
    "nccl": ("message_size",),
}
SPLITS = ("shapes", "rows", "values", "scattered", "above", "below")
SCATTERED_ROWS = {"gemm": 200, "context_attention": 400, "generation_attention": 400, "nccl": 100}


@dataclass(frozen=True)
class Trial:
    """`system` has only the thinned table, which is at `path`."""

    system: System
    path: Path
    operators: list
    measured_ms: np.ndarray

    def costs(self):
        pricer = Pricer(self.system, "silicon")
        return [pricer.price(operator) for operator in self.operators]

    def errors_percent(self, latencies_ms):
        return 100 * np.abs(np.array(latencies_ms, dtype=float) / self.measured_ms - 1)

    def covered(self, costs):
        """(basis, whether the band holds the measurement) for each cost that has a band."""
        return [
            (cost.basis, cost.band.low <= measured_ms / cost.latency_ms <= cost.band.high)
            for cost, measured_ms in zip(costs, self.measured_ms, strict=True)
            if cost.band
        ]


def hold_out(system_name, table, split, seed, folder, most_asked):
    """Splits that work along one axis take the axes in turn as the seed grows."""
    (system, source, rows), random = _bundled_table(system_name, table), np.random.default_rng(seed)
    held = _held(rows, table, split, AXES[table][seed % len(AXES[table])], random)
    path = folder / source.relative_to(system.data_dir)
    path.parent.mkdir(parents=True)
    pq.write_table(rows.filter(pa.array(~held)), path)
    asked = rows.take(random.permutation(np.flatnonzero(held))[:most_asked]).to_pylist()
    operators = [_operator(table, row) for row in asked]
    return Trial(replace(system, data_dir=folder), path, operators, np.array([row["latency"] for row in asked]))


@cache
def _bundled_table(system_name, table):
    system = load_system(system_name)
    source = find_tables(system)[table].path
    rows = pq.read_table(source, filters=FILTERS[table])
    if "window_size" in rows.column_names:
        rows = rows.filter(pa.array(rows["window_size"].to_numpy() == 0))
    return system, source, rows


def _held(rows, table, split, axis, random):
    def a_tenth_of(groups):
        distinct = np.unique(groups)
        return np.isin(groups, random.choice(distinct, len(distinct) // 10, replace=False))

    values = rows[axis].to_numpy()
    match split:
        case "shapes":
            return a_tenth_of(rows["n"].to_numpy().astype(np.int64) << 32 | rows["k"].to_numpy())
        case "rows":
            return a_tenth_of(np.arange(len(rows)))
        case "values":
            return np.isin(values, np.unique(values)[1 + random.integers(3) : -1 : 3])
        case "scattered":
            return random.permutation(len(rows)) >= SCATTERED_ROWS[table]
        case "above":
            return values > values.max() / 4
        case "below":
            return values < values.min() * 4
    raise ValueError(split)


def _operator(table, row):
    if table == "gemm":
        return Gemm(m=row["m"], n=row["n"], k=row["k"])
    if table == "nccl":
        return Nccl(collective=row["op_name"], gpus=row["num_gpus"], elements=row["message_size"])
    kind = ContextAttention if table == "context_attention" else GenerationAttention
    heads = {"heads": row["num_heads"], "kv_heads": row["num_key_value_heads"], "head_dim": row["head_dim"]}
    return kind(batch=row["batch_size"], seq=row["isl"] + row["step"], **heads)
