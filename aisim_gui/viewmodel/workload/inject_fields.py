"""The fields of the inject form, and the workload entry that they make."""

import re
from dataclasses import dataclass
from typing import Any

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, CollectiveType, algorithms_for
from aisim_gui.spec.workload.generators import PATTERN_KEYS


@dataclass(frozen=True)
class Field:
    label: str
    help: str
    default: str = ""
    hint: str = ""


COLLECTIVE_TITLES: dict[CollectiveType, str] = {
    "all_reduce": "All-reduce",
    "all_gather": "All-gather",
    "reduce_scatter": "Reduce-scatter",
    "alltoall": "All-to-all",
    "broadcast": "Broadcast",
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
TYPES = {
    "dma": "DMA",
    "dma_read": "DMA read",
    "memory_write": "Host write",
    "memory_read": "Host read",
    "kernel_launch": "Kernel launch",
    "multicast": "Multicast",
    **{str(collective): title for collective, title in COLLECTIVE_TITLES.items()},
}
PATTERNS = {"": "Single"} | {pattern: pattern.replace("_", " ").capitalize() for pattern in PATTERN_KEYS}
FIELDS = {
    "src": Field("From", "The source node. A pattern also accepts a glob, such as *.pe_dma.", hint="node"),
    "dst": Field(
        "To", "The target node, or a memory address (0x…). A multicast takes a list of nodes or globs.", hint="node"
    ),
    "ranks": Field(
        "Ranks",
        "The participants, as comma-separated names or globs. You can also click a group, or GPUs one by one.",
        hint="every accelerator",
    ),
    "root": Field("Root", "The rank that sends the data.", hint="the first rank"),
    "pe": Field("PEs", "The PEs that each hold one shard: a name, or a glob.", hint="PE or glob"),
    "operator": Field(
        "Operator",
        "An operator's keys, as in an operator file, or just a FLOP count such as flops: 1e9.",
        "op: gemm, m: 128, n: 512, k: 512",
        "none",
    ),
    "nbytes": Field("Size", "The payload's size, in bytes or with a unit.", "64 KiB"),
    "read": Field("Reads", "The bytes that each PE reads from memory.", "64 KiB", "nothing"),
    "write": Field("Writes", "The bytes that each PE writes to memory.", "16 KiB", "nothing"),
    "memory": Field(
        "Memory", "The memory that holds the shards: a node, or hbm or sram for the nearest of that kind.", hint="hbm"
    ),
    "at_ns": Field("At", "The earliest start time.", hint="0 ns"),
    "count": Field("Count", "The number of transactions in a random pattern, or of repeats of any other pattern.", "8"),
    "gap_ns": Field("Gap", "The time from one start to the next.", hint="0 ns"),
    "hot": Field("Hot", "The hot spot: the node that receives extra requests.", hint="the first match"),
    "hot_share": Field(
        "Share", "The fraction of transactions aimed at the hot node. The rest choose a random target.", hint="0.5"
    ),
    "shift": Field("Shift", "The offset to each neighbour: source i sends to target i + shift.", hint="1"),
    "max_bytes": Field("Up to", "The largest size of the sweep.", "16 MiB"),
    "factor": Field("Factor", "The ratio of each size to the previous size.", hint="2"),
}
_HOST_TRANSFER_ENDS = {"memory_write": ("dst",), "memory_read": ("src",)}
_ADDRESSABLE_END = {"dma": "dst", "dma_read": "src", "memory_write": "dst", "memory_read": "src"}
_REPEATING_PATTERNS = ("burst", "uniform", "hot_spot")


def variants_of(transaction_type: str) -> dict[str, str]:
    """Return the second drop-down's titles by value: a collective's algorithms, or the type's traffic patterns."""
    for collective in COLLECTIVE_TYPES:
        if collective == transaction_type:
            return {name: ALGORITHM_TITLES[name] for name in ("auto", *algorithms_for(collective))}
    return PATTERNS if transaction_type in _ADDRESSABLE_END else {"": PATTERNS[""]}


def is_address(text: str) -> bool:
    return re.fullmatch(r"0[xX][0-9a-fA-F_]+", text) is not None


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def field_names(transaction_type: str, pattern: str) -> tuple[str, ...]:
    if transaction_type in COLLECTIVE_TYPES:
        return "ranks", *(("root",) if transaction_type == "broadcast" else ()), "nbytes", "at_ns"
    if transaction_type == "kernel_launch":
        return "pe", "operator", "read", "write", "memory", "at_ns"
    pattern_keys = next((keys for name, keys in PATTERN_KEYS.items() if name == pattern), ())
    repeats = ("count", "gap_ns") if pattern in _REPEATING_PATTERNS else ()
    return *_HOST_TRANSFER_ENDS.get(transaction_type, ("src", "dst")), "nbytes", "at_ns", *repeats, *pattern_keys


def entry_keys(transaction_type: str, pattern: str, texts: dict[str, str]) -> dict[str, Any]:
    """Build a workload entry from the form's texts. For a collective, `pattern` is the algorithm."""
    given: dict[str, Any] = {name: text.strip() for name, text in texts.items() if text.strip()}
    if transaction_type == "kernel_launch":
        return _launch_keys(given)
    if transaction_type not in _ADDRESSABLE_END:
        lists: dict[str, list[str]] = {key: names_in(given[key]) for key in ("ranks", "dst") if key in given}
        algorithm = {"algorithm": pattern} if pattern not in ("", "auto") else {}
        return {"type": transaction_type, **given, **lists, **algorithm}
    end = _ADDRESSABLE_END[transaction_type]
    if not pattern and is_address(given.get(end, "")):
        given[f"{end}_pa"] = given.pop(end)
    return {"type": transaction_type, **({"generate": pattern} if pattern else {}), **given}


def keys_in(text: str, field: str) -> dict[str, Any]:
    """Parse one line of YAML keys, such as `m: 64, n: 128`. An error names `field`."""
    try:
        return parse_document(f"{{{text}}}", "") if text.strip() else {}
    except InputError as error:
        raise InputError(Problem("", 0, field, f"write `key: value, key: value` ({error.problems[0].cause})")) from None


def _launch_keys(given: dict[str, Any]) -> dict[str, Any]:
    memory = {"memory": given["memory"]} if "memory" in given else {}
    tensors = [
        {"name": name, "access": access, "shards": [{"pe": given["pe"], "nbytes": given[access], **memory}]}
        for name, access in (("input", "read"), ("output", "write"))
        if access in given
    ]
    operator = {"operator": keys_in(given["operator"], "operator")} if "operator" in given else {}
    return {
        "type": "kernel_launch",
        **({"at_ns": given["at_ns"]} if "at_ns" in given else {}),
        **operator,
        "args": tensors,
    }
