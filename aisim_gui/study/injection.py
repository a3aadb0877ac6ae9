"""The fields of the inject form, and the workload entry that they make."""

import re
from dataclasses import dataclass
from typing import Any

from aisim_gui.spec.documents import parse_document
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.generators import PATTERN_KEYS


@dataclass(frozen=True)
class Field:
    label: str
    help: str
    default: str = ""
    hint: str = ""


TYPES = {
    "dma": "DMA",
    "dma_read": "DMA read",
    "memory_write": "Host write",
    "memory_read": "Host read",
    "kernel_launch": "Kernel launch",
}
PATTERNS = {"": "Single"} | {pattern: pattern.replace("_", " ").capitalize() for pattern in PATTERN_KEYS}
FIELDS = {
    "src": Field("From", "Where the payload starts. A pattern also takes a glob, such as *.pe_dma.", hint="node"),
    "dst": Field("To", "Where the payload ends. A memory may be given by its address (0x…).", hint="node"),
    "pe": Field("PEs", "The PEs that each hold one shard: a name, or a glob.", hint="PE or glob"),
    "operator": Field("Operator", "As in an operator file, or flops: 1e9.", "op: gemm, m: 128, n: 512, k: 512", "none"),
    "nbytes": Field("Size", "The payload, with or without a unit.", "64 KiB"),
    "read": Field("Reads", "What each PE reads from memory.", "64 KiB", "nothing"),
    "write": Field("Writes", "What each PE writes back.", "16 KiB", "nothing"),
    "memory": Field("Memory", "Where the shards are: hbm or sram for the nearest, or a node.", hint="hbm"),
    "at_ns": Field("At", "The earliest start.", hint="0 ns"),
    "count": Field("Count", "Transactions, for a random pattern; otherwise how often the pattern repeats.", "8"),
    "gap_ns": Field("Gap", "The time from one start to the next.", hint="0 ns"),
    "hot": Field("Hot", "The node that draws more than its share.", hint="the first match"),
    "hot_share": Field("Share", "The fraction of transactions that are sent to the hot node on purpose.", hint="0.5"),
    "shift": Field("Shift", "How many places along each neighbour is.", hint="1"),
    "max_bytes": Field("Up to", "The largest size of the sweep.", "16 MiB"),
    "factor": Field("Factor", "Each size is this many times the last.", hint="2"),
}
_ENDS = {"memory_write": ("dst",), "memory_read": ("src",)}
_ADDRESSABLE_END = {"dma": "dst", "dma_read": "src", "memory_write": "dst", "memory_read": "src"}
_REPEATING = ("burst", "uniform", "hot_spot")


def field_names(transaction_type: str, pattern: str) -> tuple[str, ...]:
    if transaction_type == "kernel_launch":
        return "pe", "operator", "read", "write", "memory", "at_ns"
    own = next((keys for name, keys in PATTERN_KEYS.items() if name == pattern), ())
    repeats = ("count", "gap_ns") if pattern in _REPEATING else ()
    return *_ENDS.get(transaction_type, ("src", "dst")), "nbytes", "at_ns", *repeats, *own


def entry_keys(transaction_type: str, pattern: str, texts: dict[str, str]) -> dict[str, Any]:
    given: dict[str, Any] = {name: text.strip() for name, text in texts.items() if text.strip()}
    if transaction_type == "kernel_launch":
        return _launch_keys(given)
    end = _ADDRESSABLE_END[transaction_type]
    if not pattern and re.fullmatch(r"0[xX][0-9a-fA-F_]+", given.get(end, "")):
        given[f"{end}_pa"] = given.pop(end)
    return {"type": transaction_type, **({"generate": pattern} if pattern else {}), **given}


def keys_in(text: str, field: str) -> dict[str, Any]:
    """The keys of one line of YAML, such as `m: 64, n: 128`. `field` names it in an error."""
    try:
        return parse_document(f"{{{text}}}", "") if text.strip() else {}
    except InputError as error:
        raise InputError(Problem("", 0, field, f"write `key: value, key: value` ({error.problems[0].cause})")) from None


def _launch_keys(given: dict[str, Any]) -> dict[str, Any]:
    home = {"memory": given["memory"]} if "memory" in given else {}
    tensors = [
        {"name": name, "access": access, "shards": [{"pe": given["pe"], "nbytes": given[access], **home}]}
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
