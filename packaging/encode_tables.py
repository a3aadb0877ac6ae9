"""Re-encode aiconfigurator's measurements for the bundled systems.

    pip install --no-deps --target build/peer aiconfigurator-core==0.12.0
    python packaging/encode_tables.py build/peer/aiconfigurator_core/systems

Each system keeps the tables that aisim would choose by default for each backend, in the same folders.
Columns and rows that aisim does not read are dropped, and the rest is sorted so that it compresses well.
The figures of the system file that is shipped beside the tables go with them.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from aisim_gui.operators.tables.catalog import BACKENDS, find_table_files
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import System, load_system
from aisim_gui.spec.system_writing import measured_on_content
from aisim_gui.spec.table_origin import MEASURED_ON

_ATTENTION = ["kv_cache_dtype", "head_dim", "window_size", "num_key_value_heads", "num_heads", "batch_size", "isl"]
_MOE = ["kernel_source", "moe_dtype", "distribution", "hidden_size", "inter_size", "num_experts", "topk"]
_MLA = ["architecture", "gemm_type", "mla_dtype", "kv_cache_dtype", "num_heads", "batch_size", "isl", "step"]
_DEEPEP = ["node_num", "hidden_size", "num_experts", "num_topk", "dispatch_sms", "combine_sms", "num_token"]
_DSA = ["op_name", *_MLA]
_RECURRENT = ["kernel_source", "phase", "d_conv"]
_DELTA_RULE = [*_RECURRENT, "head_k_dim", "head_v_dim", "num_k_heads", "num_v_heads", "seq_len", "batch_size"]
_MAMBA = [*_RECURRENT, "d_state", "head_dim", "n_groups", "nheads", "seq_len", "batch_size"]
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
    **dict.fromkeys(("wideep_deepep_normal", "wideep_deepep_ll"), _DEEPEP),
    **dict.fromkeys(("dsa_context_module", "dsa_generation_module"), _DSA),
    **dict.fromkeys(("gdn", "kda"), _DELTA_RULE),
    "mamba2": _MAMBA,
    "computescale": ["k", "m"],
    "scale_matrix": ["k", "m"],
}
# Seven digits are far more than a timing holds, but small tables gain nothing from losing the rest.
NARROW_ABOVE_ROWS = 2000
HOST_BOUND_MS = 0.03
REUSE = """# The fp8_block rows of this version timed the host's launches. SGLang runs the same DeepGEMM kernels.
reuse:
  - {{table: gemm_perf, from_backend: sglang, from_version: {version}}}
"""
NOTICE = "Measured by NVIDIA (aiconfigurator-core, Apache-2.0). Modified for aisim: fewer columns and rows, re-encoded."


def tables_of(system: System, backend: str) -> Iterator[tuple[str, Path, pa.Table]]:
    """Yield each table's name, its file, and the rows to keep."""
    files = find_table_files(system, backend)
    for name, found in files.items():
        # Only older versions of SGLang have exchanges across nodes.
        for file in found if name.startswith("wideep") else found[:1]:
            yield name, file.path, usable_rows(name, pq.read_table(file.path))
    if "kda" not in files:  # it was first measured after the default version
        for path in system.data_dir.glob(f"kda/{backend}/*/kda_perf.parquet"):
            yield "kda", path, pq.read_table(path)
    if backend != BACKENDS[0]:
        yield from older_experts([file.path for file in files["moe"]])


def older_experts(paths: list[Path]) -> Iterator[tuple[str, Path, pa.Table]]:
    """Yield the shapes of experts that were measured only with older versions."""
    seen: set[tuple[object, ...]] = set()
    for path in paths:
        table = pq.read_table(path)
        shapes = list(zip(*(table[key].to_pylist() for key in KEYS["moe"][1:-1]), strict=True))
        if seen and (new := table.filter([shape not in seen for shape in shapes])):
            yield "moe", path, new
        seen.update(shapes)


def is_host_bound(gemms: pa.Table) -> bool:
    """Check whether even the quickest fp8_block GEMM took as long as a launch from Python, which a server avoids."""
    quickest_ms = pc.min(gemms.filter(pc.equal(gemms["gemm_dtype"], "fp8_block"))["latency"]).as_py()
    return bool(quickest_ms and quickest_ms > HOST_BOUND_MS)


def usable_rows(name: str, table: pa.Table) -> pa.Table:
    if name == "dsa_context_module":
        return table.filter(pc.equal(table["step"], 0))
    if name == "gemm" and is_host_bound(table):
        return table.filter(pc.not_equal(table["gemm_dtype"], "fp8_block"))
    if name.endswith("_attention"):
        # SGLang has rows of several kernels for some shapes. On Blackwell it chooses this one by default.
        is_default = pc.equal(table["kernel_source"], "trtllm_mha")
        return pa.concat_tables([table.filter(is_default), table.filter(pc.invert(is_default))])
    return table


def encode(table: pa.Table, target: Path, keys: list[str]) -> None:
    keys = [key for key in keys if key in table.column_names]
    values = [name for name in table.column_names if name in ("latency", "power")]
    values = values or [name for name in table.column_names if name.endswith("_us")]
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
    for path in bundled("system").values():
        theirs, ours = load_system(folder / path.name), load_system(path)
        ours.data_dir.mkdir(parents=True, exist_ok=True)
        (ours.data_dir / MEASURED_ON).write_bytes(measured_on_content(theirs))
        for backend in BACKENDS:
            for name, source, table in tables_of(theirs, backend):
                target = ours.data_dir / source.relative_to(theirs.data_dir)
                encode(table, target, KEYS[name])
                if name == "gemm" and is_host_bound(pq.read_table(source)):
                    version = find_table_files(theirs, "sglang")["gemm"][0].version
                    target.with_name("reuse.yaml").write_text(REUSE.format(version=version))
        size_bytes = sum(file.stat().st_size for file in ours.data_dir.rglob("*.parquet"))
        print(f"{size_bytes:>10,} bytes for {ours.name}")


if __name__ == "__main__":
    main()
