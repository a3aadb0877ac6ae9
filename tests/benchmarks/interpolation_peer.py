"""Run by interpolation.py under the peer's own Python. Each line in is a job, and each line out its answers."""

import json
import logging
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from aiconfigurator_core.sdk import common, engine, operations, perf_database

BUNDLED = Path(str(files("aiconfigurator_core"))) / "systems"


def database(job, root):
    """The peer's own system, with the thinned table as its only data."""
    system = yaml.safe_load((BUNDLED / f"{job['system']}.yaml").read_text())
    # It adds memory operations to prefill attention. Making them free leaves the kernel, which the rows measure.
    system["gpu"] |= {"mem_empirical_constant_latency": 0.0, "mem_bw_empirical_scaling_factor": 1e9}
    (root / f"{job['system']}.yaml").write_text(yaml.safe_dump(system))
    place = Path(system["data_dir"], *Path(job["path"]).parts[-4:])
    rows, original = pq.read_table(job["path"]), pq.read_table(BUNDLED / place).slice(0, 1)
    for name in set(original.column_names) - set(rows.column_names):
        rows = rows.append_column(name, pa.repeat(original[name][0], len(rows)))
    (root / place).parent.mkdir(parents=True)
    pq.write_table(rows.select(original.column_names).cast(original.schema), root / place)
    backend, version = place.parts[-3:-1]
    return perf_database.PerfDatabase(job["system"], backend, version, str(root), shared_layer=False)


def latency_ms(tables, asked):
    cache, prefill = common.KVCacheQuantMode.bfloat16, asked["op"] != "generation_attention"
    if asked["op"] == "gemm":
        operation = operations.GEMM("", 1, asked["n"], asked["k"], common.GEMMQuantMode.bfloat16)
    elif prefill:
        fmha = common.FMHAQuantMode.bfloat16
        operation = operations.ContextAttention("", 1, asked["heads"], asked["kv_heads"], cache, fmha)
    else:
        operation = operations.GenerationAttention("", 1, asked["heads"], asked["kv_heads"], cache)
    shape = {"batch_size": asked.get("batch", 1), "s": asked.get("seq", 1), "x": asked.get("m")}
    try:
        return float(engine._evaluate_single_op(tables, operation, is_context=prefill, **shape))
    except Exception as error:
        if perf_database.has_perf_data_not_available_cause(error):
            return None
        raise


logging.disable(logging.WARNING)  # It reports each optional file that the thinned system lacks.
for line in sys.stdin:
    job = json.loads(line)
    with tempfile.TemporaryDirectory() as folder:
        tables = database(job, Path(folder))
        print(json.dumps([latency_ms(tables, asked) for asked in job["operators"]]), flush=True)
