"""Re-encode aiconfigurator's measurements for the bundled systems.

    pip install --no-deps --target build/peer aiconfigurator-core==0.12.0
    python packaging/encode_tables.py build/peer/aiconfigurator_core/systems

Each system keeps the tables that aisim would choose by default, in the same folders. Columns that aisim
does not read and rows that repeat a key are dropped, and the rest is sorted so that it compresses well.
The figures of the system file that is shipped beside the tables go with them.
"""

import argparse
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from aisim_gui.operators.tables.catalog import find_tables
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import load_system
from aisim_gui.spec.system_writing import measured_on_content
from aisim_gui.spec.table_origin import MEASURED_ON

_ATTENTION = ["kv_cache_dtype", "head_dim", "window_size", "num_key_value_heads", "num_heads", "batch_size", "isl"]
_MOE = ["kernel_source", "moe_dtype", "distribution", "hidden_size", "inter_size", "num_experts", "topk"]
_MLA = ["architecture", "gemm_type", "mla_dtype", "kv_cache_dtype", "num_heads", "batch_size", "isl", "step"]
KEYS = {
    "gemm": ["gemm_dtype", "n", "k", "m"],
    "context_attention": ["attn_dtype", *_ATTENTION, "step", "beam_width"],
    "generation_attention": [*_ATTENTION, "step", "beam_width"],
    "custom_allreduce": ["kernel_source", "num_gpus", "message_size"],
    "nccl": ["op_name", "nccl_dtype", "num_gpus", "message_size"],
    "moe": [*_MOE, "moe_tp_size", "moe_ep_size", "num_tokens"],
    "moe_a2a": [
        "comm_backend",
        "phase",
        "comm_dtype",
        "ep_size",
        "node_num",
        "hidden_size",
        "topk",
        "num_experts",
        "sms",
        "num_tokens",
    ],
    **dict.fromkeys(("context_mla", "generation_mla", "mla_context_module", "mla_generation_module"), _MLA),
    "mla_bmm": ["op_name", "bmm_dtype", "num_heads", "num_tokens"],
    "computescale": ["k", "m"],
    "scale_matrix": ["k", "m"],
}
# Seven digits are far more than a timing holds, but small tables gain nothing from losing the rest.
NARROW_ABOVE_ROWS = 2000
NOTICE = "Measured by NVIDIA (aiconfigurator-core, Apache-2.0). Modified for aisim: fewer columns and rows, re-encoded."


def encode(source: Path, target: Path, keys: list[str]) -> None:
    table = pq.read_table(source)
    keys = [key for key in keys if key in table.column_names]
    values = [name for name in ("latency", "power") if name in table.column_names]
    # Only a grouping on one thread keeps the file's order, which decides the row that a repeated key keeps.
    firsts = table.group_by(keys, use_threads=False).aggregate([(name, "first") for name in values])
    firsts = firsts.sort_by([(key, "ascending") for key in keys])
    value_type = pa.float32() if len(firsts) > NARROW_ABOVE_ROWS else pa.float64()
    columns = {key: firsts[key] for key in keys} | {name: firsts[f"{name}_first"].cast(value_type) for name in values}
    target.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        pa.table(columns, metadata={"notice": NOTICE}),
        target,
        compression="zstd",
        compression_level=19,
        use_dictionary=keys,
        use_byte_stream_split=values,
        write_statistics=False,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("systems", type=Path, help="the systems folder of aiconfigurator-core")
    folder = parser.parse_args().systems
    total_bytes = 0
    for name, path in bundled("system").items():
        theirs, ours = load_system(folder / f"{name}.yaml"), load_system(path)
        ours.data_dir.mkdir(parents=True, exist_ok=True)
        (ours.data_dir / MEASURED_ON).write_bytes(measured_on_content(theirs))
        for table, file in find_tables(theirs).items():
            target = ours.data_dir / file.path.relative_to(theirs.data_dir)
            encode(file.path, target, KEYS[table])
            total_bytes += target.stat().st_size
            print(f"{target.stat().st_size:>9,}  {target.relative_to(path.parent)}")
    print(f"{total_bytes:>9,}  bytes in all")


if __name__ == "__main__":
    main()
