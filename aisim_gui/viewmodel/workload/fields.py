"""How each key of a workload entry is labelled and typed, in the workload builder and in the inject form."""

import re
from dataclasses import dataclass
from typing import Any, Literal, get_args

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.mapping import SHAPE_KEYS, NumberFormat
from aisim_gui.spec.quant import FMHA_QUANTS, GEMM_QUANTS, KV_QUANTS
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, CollectiveType, algorithms_for
from aisim_gui.spec.workload.generators import PATTERN_KEYS

OTHER = "other"  # stands for every key that has no field of its own
SHAPE = "shape"  # stands for all the dimensions of a mapped kernel


@dataclass(frozen=True)
class Field:
    """`hint` says what an empty field means. `names` is what the field's ids or globs refer to, if it holds any."""

    label: str
    help: str
    hint: str = ""
    typical: tuple[str, ...] = ()
    names: Literal["", "nodes", "ends", "pes", "memories", "entries"] = ""

    @property
    def is_wide(self) -> bool:
        return self.names not in ("", "entries") or self.label in ("Operator", "Uneven", "Other keys")


COLLECTIVE_TITLES: dict[CollectiveType, str] = {
    "all_reduce": "All-reduce",
    "all_gather": "All-gather",
    "reduce_scatter": "Reduce-scatter",
    "alltoall": "All-to-all",
    "broadcast": "Broadcast",
    "reduce": "Reduce",
    "gather": "Gather",
    "scatter": "Scatter",
    "sendrecv": "Send-receive",
}
ALGORITHM_TITLES = {
    "auto": "Auto",
    "ring": "Ring",
    "tree": "Tree",
    "halving_doubling": "Halve-double",
    "direct": "Direct",
    "hierarchical": "Hierarchical",
    "in_switch": "In-switch",
}
TRANSFER_TITLES = {"dma": "DMA", "dma_read": "DMA read", "memory_write": "Host write", "memory_read": "Host read"}
TYPES = {
    **TRANSFER_TITLES,
    "kernel_launch": "Kernel launch",
    "multicast": "Multicast",
    **{str(collective): title for collective, title in COLLECTIVE_TITLES.items()},
}
PATTERNS = {"": "Single"} | {pattern: pattern.replace("_", " ").capitalize() for pattern in PATTERN_KEYS}
KERNEL_TITLES = {op: op.capitalize() for op in SHAPE_KEYS} | {"rms_norm": "RMS norm", "rope": "RoPE"}
TILED_TITLES = {
    "gemm": "GEMM",
    "context_attention": "Prefill attention",
    "generation_attention": "Decode attention",
    "elementwise": "Elementwise",
}
# The end of a single transfer that may be an address.
ADDRESSABLE_END = {"dma": "dst", "dma_read": "src", "memory_write": "dst", "memory_read": "src"}
HOST_TRANSFER_ENDS = {"memory_write": ("dst",), "memory_read": ("src",)}

_SIZES = ("64 B", "256 B", "1 KiB", "4 KiB", "16 KiB", "64 KiB", "256 KiB", "1 MiB", "4 MiB", "16 MiB", "64 MiB")
_TIMES = ("0 ns", "10 ns", "100 ns", "1 µs", "10 µs", "100 µs", "1 ms")
_COUNTS = tuple(str(2**power) for power in range(11))
_DIMENSIONS = ("1", *(str(2**power) for power in range(4, 15)))
_TILE_SIDES = ("auto", *_COUNTS[4:10])
_SCALES = ("0.25", "0.5", "0.75", "1", "1.5", "2")
_GPUS = ("same", "V100", "A100", "H100", "H200", "B200", "MI250X", "MI300X")
_MEMORY_HELP = "A node; a glob, to spread the bytes evenly over its nodes; or hbm or sram for each PE's nearest."
_FORMATS = {name: name for name in get_args(NumberFormat)}

FIELDS = {
    "id": Field("Id", "The entry's name. Entries that wait for it follow a change of name."),
    "type": Field("Type", "The kind of transaction."),
    "generate": Field("Pattern", "Which sources send to which targets."),
    "src": Field(
        "From",
        "The source node or interleaved memory. A pattern also accepts globs, such as *.pe_dma.",
        "node",
        names="ends",
    ),
    "dst": Field(
        "To",
        "The target node, interleaved memory or address (0x…). A pattern or a multicast takes globs.",
        "node",
        names="ends",
    ),
    "ranks": Field("Ranks", "The participants, as comma-separated ids or globs.", "every accelerator", names="nodes"),
    "root": Field("Root", "The rank that sends the data, or that collects it.", "the first rank", names="nodes"),
    "sizes": Field(
        "Uneven",
        "What a rank sends to each rank in turn, such as 1 MiB, 0, 3 MiB. If the senders differ, write a row for "
        "each, separated by semicolons. It replaces Size.",
        "even shares",
    ),
    "node": Field("Node", "The node that waits.", "none", names="nodes"),
    "nbytes": Field("Size", "The size of each payload, in bytes or with a unit.", typical=_SIZES),
    "after": Field("After", "The entries that must end first, separated by commas.", "nothing", names="entries"),
    "at_ns": Field("At", "The earliest start time.", "0 ns", _TIMES),
    "delay_ns": Field("Delay", "A further wait, once the entries under After have ended.", "0 ns", _TIMES),
    "priority": Field("Priority", "The higher is served first, in queues and in sharing.", "0", ("-1", "0", "1", "2")),
    "count": Field("Count", "The number of transactions in a random pattern, or of rounds in any other.", "1", _COUNTS),
    "gap_ns": Field("Gap", "The time from one start to the next.", "0 ns", _TIMES),
    "arrivals": Field("Arrivals", "Whether the gaps are all equal, or random with that mean."),
    "seed": Field("Seed", "The same seed gives the same random traffic.", "0", ("0", "1", "2", "3", "4")),
    "hot": Field("Hot", "The hot spot: the node that receives extra requests.", "the first match", names="nodes"),
    "hot_share": Field(
        "Share",
        "The fraction of transactions aimed at the hot node. The rest choose a random target.",
        "0.5",
        ("10%", "25%", "50%", "75%", "100%"),
    ),
    "shift": Field("Shift", "Source i sends to target i + shift.", "1", ("-1", "1", "2", "4", "8")),
    "max_bytes": Field("Up to", "The largest size of the sweep.", typical=_SIZES),
    "factor": Field("Factor", "The ratio of each size to the previous size.", "2", ("2", "4", "8")),
    "network": Field("Network", "The network to travel on, if the chip has several.", "any"),
    "packet_bytes": Field("Packet", "The payload of each packet.", "the link's own", _SIZES[:5]),
    "posted": Field("Posted", "A posted write ends on arrival, even if its source has acknowledged writes."),
    "linked": Field("Linked", "A linked multicast follows the path of an earlier one, and so skips the set-up."),
    "algorithm": Field("Algorithm", "How the ranks exchange the data. Auto takes the fastest."),
    "channels": Field("Channels", "The number of rings or trees that run side by side.", "auto", _COUNTS[:6]),
    "compute_ns": Field("Time", "How long each rank computes.", typical=_TIMES[2:]),
    "operator": Field("Operator", "An operator's keys, as in an operator file, or just flops: 1e9.", "none"),
    "op": Field("Kernel", "The operation."),
    "m": Field("m", "The rows of the input and of the result, such as tokens.", typical=_DIMENSIONS),
    "n": Field("n", "The columns of the weights and of the result.", typical=_DIMENSIONS),
    "k": Field("k", "The length of each sum: the input's columns, and the weights' rows.", typical=_DIMENSIONS),
    "rows": Field("Rows", "The number of rows.", typical=_DIMENSIONS),
    "cols": Field("Columns", "The length of each row.", typical=_DIMENSIONS),
    "outer": Field("Outer", "The batch size times the number of heads.", typical=_DIMENSIONS),
    "seq": Field("Tokens", "The length of the sequence.", typical=_DIMENSIONS),
    "head_dim": Field("Head", "The width of each head.", typical=("64", "128", "256")),
    "elements": Field("Elements", "The number of values to reduce.", typical=("4096", "65536", "1048576")),
    "batch": Field("Batch", "The number of sequences.", typical=_COUNTS),
    "heads": Field("Heads", "The number of query heads.", typical=_COUNTS[:8]),
    "kv_heads": Field("KV heads", "The number of heads that keys and values have.", typical=_COUNTS[:8]),
    "window": Field("Window", "The most tokens that a query attends to.", "all", _DIMENSIONS[4:]),
    "prefix": Field("Prefix", "The tokens that are already in the cache.", "0", _DIMENSIONS[4:]),
    "tokens": Field("Tokens", "The number of tokens.", typical=_DIMENSIONS),
    "dim_in": Field("Reads", "The 16-bit values that are read for each token.", typical=_DIMENSIONS),
    "dim_out": Field("Writes", "The 16-bit values that are written for each token.", typical=_DIMENSIONS),
    "kv_quant": Field("KV type", "The number type of the keys and values."),
    "fmha_quant": Field("Type", "The number type of the arithmetic, which sets the compute rate."),
    "tile_m": Field("Tile m", "The rows of the result, or the queries, in each tile.", "auto", _TILE_SIDES),
    "tile_n": Field("Tile n", "The columns of the result in each tile.", "auto", _TILE_SIDES),
    "caches": Field("Caches", "Whether shared SRAMs, such as an L2, keep operands for reuse."),
    "quant": Field("Type", "The number type, which sets the bytes of each element and the compute rate."),
    "input": Field("Input", "The number format of the operands."),
    "accumulator": Field("Sums", "The number format of the sums and of the result."),
    "split_k": Field("Split k", "The number of PEs that share each sum.", "auto", _COUNTS[:7]),
    "order": Field("Order", "How partial sums combine: by halves, or one after another."),
    "pes": Field("PEs", "The PEs that share the work, as comma-separated ids or globs.", "all PEs", names="pes"),
    "pe": Field("PEs", "The PEs that share the work: an id, or a glob.", "all PEs", names="pes"),
    "memory": Field("Memory", f"Where the operands are. {_MEMORY_HELP}", "the nearest HBM", names="memories"),
    "weight_memory": Field("Weights", f"Where the weights are. {_MEMORY_HELP}", "as Memory", names="memories"),
    "output_memory": Field("Result", f"Where the result goes. {_MEMORY_HELP}", "as Memory", names="memories"),
    "pe_flops": Field(
        "PE rate", "The compute rate of each PE.", "the PE's own", tuple(f"{rate} TFLOPS" for rate in _COUNTS[:8])
    ),
    "read": Field(
        "Reads", "The bytes that each PE reads. Leave it empty to tile the operator.", "by the shape", _SIZES
    ),
    "write": Field(
        "Writes", "The bytes that each PE writes. Leave it empty to tile the operator.", "by the shape", _SIZES
    ),
    "recorded": Field("Times", "Time the job on this chip, or keep every duration that the trace recorded."),
    "kernel_scale": Field("Kernels ×", "Multiplies the time of each compute kernel.", "1", _SCALES),
    "host_scale": Field("Host ×", "Multiplies the time that the host spends between its launches.", "1", _SCALES),
    "gap_scale": Field("Gaps ×", "Multiplies the waits on the GPU that the trace does not explain.", "1", ("0", "1")),
    "world_size": Field("Ranks", "The job's ranks. More of them are data-parallel copies.", "as recorded", _COUNTS[1:]),
    "recorded_on": Field(
        "From GPU", "The GPU of the trace, such as A100. With same, kernels keep their times.", "as it says", _GPUS
    ),
    SHAPE: Field("Shape", "The kernel's dimensions, such as m × n × k."),
    OTHER: Field("Other keys", "Any other keys, written as key: value, key: value.", "none"),
}
_CHOICES = {
    "generate": PATTERNS,
    "recorded": {"False": "This chip's", "True": "Recorded"},
    "arrivals": {"even": "Even", "poisson": "Poisson"},
    "op": KERNEL_TITLES,
    "quant": {str(name): str(name) for name in GEMM_QUANTS},
    "kv_quant": {str(name): str(name) for name in ("bfloat16", *KV_QUANTS)},
    "fmha_quant": {str(name): str(name) for name in ("bfloat16", *FMHA_QUANTS)},
    "posted": {"false": "No", "true": "Yes"},
    "linked": {"false": "No", "true": "Yes"},
    "caches": {"auto": "Used", "false": "Bypassed"},
    "input": {"bf16": "bf16"} | _FORMATS,
    "accumulator": _FORMATS,
    "order": {"tree": "Tree", "linear": "Linear"},
}


def field_at(path: str) -> Field:
    """Return the field for a key, or for a dotted path such as `operator.m`."""
    return FIELDS[path.rpartition(".")[2]]


def choices_at(path: str, transaction_type: str) -> dict[str, str]:
    """Return the titles by value, with the default first, if the key takes one of a few values."""
    collective = next((each for each in COLLECTIVE_TYPES if each == transaction_type), None)
    if path == "algorithm" and collective:
        return {name: ALGORITHM_TITLES[name] for name in ("auto", *algorithms_for(collective))}
    if path == "type":
        related = COLLECTIVE_TYPES if collective else TRANSFER_TITLES if transaction_type in TRANSFER_TITLES else ()
        return {name: TYPES[name] for name in related}
    return _CHOICES.get(path.rpartition(".")[2], {})


def takes_globs(transaction_type: str, is_pattern: bool, path: str) -> bool:
    if path in ("src", "dst"):
        return is_pattern or (transaction_type == "multicast" and path == "dst")
    return path not in ("root", "node") and not (path.startswith("args.") and path.endswith(".memory"))


def is_address(text: str) -> bool:
    return re.fullmatch(r"0[xX][0-9a-fA-F_]+", text) is not None


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def keys_in(text: str, field: str) -> dict[str, Any]:
    """Parse one line of YAML keys, such as `m: 64, n: 128`. An error names `field`."""
    try:
        return parse_document(f"{{{text}}}", "") if text.strip() else {}
    except InputError as error:
        raise InputError(Problem("", 0, field, f"write `key: value, key: value` ({error.problems[0].cause})")) from None


def labelled_cause(problem: Problem) -> str:
    """Format a problem for a form, with the field's label in place of the key."""
    key = problem.key.rpartition(".")[2].partition("[")[0].removesuffix("_pa")
    label = FIELDS[key].label if key in FIELDS else key
    return f"{label}: {problem.cause}" if label else problem.cause
