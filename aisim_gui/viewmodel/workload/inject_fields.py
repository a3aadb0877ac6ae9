"""The fields that the inject form shows, and the workload entry that they make."""

from typing import Any

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.mapping import AUTO
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES, ROOTED_TYPES
from aisim_gui.spec.workload.generators import PATTERN_KEYS
from aisim_gui.spec.workload.requests import size_rows
from aisim_gui.viewmodel.workload.fields import (
    ADDRESSABLE_END,
    HOST_TRANSFER_ENDS,
    PATTERNS,
    choices_at,
    is_address,
    keys_in,
    names_in,
)

_TIMING = "at_ns", "priority"
# Every field of the form, with its first text.
FIRST_TEXTS = dict.fromkeys(
    ("src", "dst", "ranks", "root", "sizes", "pe", "read", "write", "memory", *_TIMING, "gap_ns"), ""
)
FIRST_TEXTS |= {key: "" for keys in PATTERN_KEYS.values() for key in keys}
FIRST_TEXTS |= {"operator": "op: gemm, m: 128, n: 512, k: 512", "nbytes": "64 KiB", "count": "8", "max_bytes": "16 MiB"}
_REPEATING_PATTERNS = ("burst", "uniform", "hot_spot")


def variants_of(transaction_type: str) -> dict[str, str]:
    """Return the second drop-down's titles by value: a collective's algorithms, or the type's traffic patterns."""
    if transaction_type in ADDRESSABLE_END:
        return PATTERNS
    return choices_at("algorithm", transaction_type) or {"": PATTERNS[""]}


def field_names(transaction_type: str, pattern: str) -> tuple[str, ...]:
    if transaction_type in COLLECTIVE_TYPES:
        root, sizes = ["root"] * (transaction_type in ROOTED_TYPES), ["sizes"] * (transaction_type == "alltoall")
        return "ranks", *root, *sizes, "nbytes", *_TIMING
    if transaction_type == "kernel_launch":
        return "pe", "operator", "read", "write", "memory", *_TIMING
    pattern_keys = next((keys for name, keys in PATTERN_KEYS.items() if name == pattern), ())
    repeats = ("count", "gap_ns") if pattern in _REPEATING_PATTERNS else ()
    return (
        *HOST_TRANSFER_ENDS.get(transaction_type, ("src", "dst")),
        "nbytes",
        "at_ns",
        *repeats,
        *pattern_keys,
        "priority",
    )


def entry_keys(transaction_type: str, pattern: str, texts: dict[str, str]) -> dict[str, Any]:
    """Build a workload entry from the form's texts. For a collective, `pattern` is the algorithm."""
    given: dict[str, Any] = {name: text.strip() for name, text in texts.items() if text.strip()}
    if transaction_type == "kernel_launch":
        return _launch_keys(given)
    if "sizes" in given:
        given["sizes"] = size_rows(given["sizes"])
        given.pop("nbytes", None)
    if transaction_type not in ADDRESSABLE_END:
        lists: dict[str, list[str]] = {key: names_in(given[key]) for key in ("ranks", "dst") if key in given}
        algorithm = {"algorithm": pattern} if pattern not in ("", "auto") else {}
        return {"type": transaction_type, **given, **lists, **algorithm}
    end = ADDRESSABLE_END[transaction_type]
    if not pattern and is_address(given.get(end, "")):
        given[f"{end}_pa"] = given.pop(end)
    return {"type": transaction_type, **({"generate": pattern} if pattern else {}), **given}


def _launch_keys(given: dict[str, Any]) -> dict[str, Any]:
    """Build a launch with the given sizes or, if there are none, with a mapping from which they follow."""
    memory = {"memory": given["memory"]} if "memory" in given else {}
    pes = {"pes": given["pe"]} if "pe" in given else {}
    tensors = [
        {"name": name, "access": access, "shards": [{"pe": given.get("pe", "*"), "nbytes": given[access], **memory}]}
        for name, access in (("input", "read"), ("output", "write"))
        if access in given
    ]
    operator = keys_in(given.get("operator", ""), "operator")
    if not tensors and ("op" not in operator or "flops" in operator):
        raise InputError(Problem("", 0, "read", "give the bytes that each PE reads or writes, such as 64 KiB or 0"))
    return {
        "type": "kernel_launch",
        **{key: given[key] for key in _TIMING if key in given},
        **({"operator": operator} if operator else {}),
        **({"args": tensors} if tensors else {"mapping": pes | memory or AUTO}),
    }
