"""The ready entries that the workload builder offers, filled in for a chip so that each runs as it is."""

import math
from dataclasses import dataclass
from typing import Any

from aisim_gui.spec.mapping import AUTO
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES
from aisim_gui.viewmodel.workload.fields import COLLECTIVE_TITLES, FIELDS, TILED_TITLES
from aisim_gui.viewmodel.workload.node_roles import NodeRoles, NodeSet

PATTERNS, MEMORY, COLLECTIVES, KERNELS, SINGLE = "Patterns", "Memory", "Collectives", "Kernels", "Single transfers"
# These limits keep a new entry's run to about a second.
_MAX_PAIRS = 4096
_MAX_RANKS = 64
_MAX_SENDERS = 1024
_MAX_STRIPES = 512
_MAX_TILED_STREAMS = 4096
_PLAIN_PE_RATE = "4 TFLOPS"  # for PEs that have no compute unit to give a rate


@dataclass(frozen=True)
class Preset:
    """A ready entry. Its id starts with `stem`. If the chip cannot run it, `lacks` says what the chip would need."""

    group: str
    title: str
    stem: str
    keys: dict[str, Any]
    lacks: str = ""

    def description(self) -> list[str]:
        """Return the lines that say what the entry would be, or why the chip cannot run it."""
        if self.lacks:
            return [f"The chip needs {self.lacks}."]
        mapping = self.keys.get("mapping", {})
        keys = self.keys | self.keys.get("operator", {}) | ({"pes": "all"} if mapping == AUTO else mapping)
        shown = (key for key in keys if key in FIELDS and key not in ("type", "generate", "operator", "op"))
        return [f"{FIELDS[key].label}: {str(keys[key])[:60]}" for key in shown]


def presets_for(roles: NodeRoles) -> list[Preset]:
    return [*_patterns(roles), *_memory(roles), *_collectives(roles), *_kernels(roles), *_single(roles)]


def _at_most(roles: NodeRoles, nodes: NodeSet, most: int) -> NodeSet:
    return roles.part_of(nodes, lambda count: count <= most)


def _patterns(roles: NodeRoles) -> list[Preset]:
    noun, count = roles.sender_noun, len(roles.senders)
    size = "1 MiB" if roles.accelerators else "64 KiB"

    def pattern(title: str, name: str, senders: NodeSet, least: int = 2, **more: object) -> Preset:
        receivers = roles.receivers if senders is roles.senders else senders
        keys = {"generate": name, "src": senders.written, "dst": receivers.written, "nbytes": size, **more}
        return Preset(PATTERNS, title, name, keys, f"at least {least} {noun}s" * (count < least))

    many, draws = _at_most(roles, roles.senders, _MAX_SENDERS), min(8 * count, _MAX_SENDERS)
    square = roles.part_of(roles.senders, lambda count: 4 <= math.isqrt(count) ** 2 == count <= _MAX_SENDERS)
    return [
        pattern(f"All-to-all between {noun}s", "all_to_all", _at_most(roles, roles.senders, _MAX_RANKS)),
        pattern("Neighbour exchange", "neighbour", many),
        pattern("Uniform random", "uniform", roles.senders, count=draws),
        pattern("Hot spot", "hot_spot", roles.senders, count=draws, hot_share="50%"),
        pattern("Transpose", "transpose", square, least=4),
        Preset(
            PATTERNS,
            f"Every {noun} sends to one",
            "incast",
            {"generate": "burst", "src": many.written, "dst": roles.receivers.ids[0], "nbytes": size},
            f"at least 2 {noun}s" * (count < 2),
        ),
    ]


def _memory(roles: NodeRoles) -> list[Preset]:
    noun, memory, lacks = roles.sender_noun, roles.memory_noun, "an hbm or sram node" * (not roles.memories)
    senders = _at_most(roles, roles.senders, _MAX_SENDERS)
    memories = _at_most(roles, roles.memories, max(_MAX_PAIRS // 2 // len(senders), 1))
    each, every = {"generate": "all_to_all"}, roles.memories.written
    reads = each | {"type": "dma_read", "src": memories.written, "dst": senders.written, "nbytes": "64 KiB"}
    writes = each | {"src": senders.written, "dst": memories.written, "nbytes": "64 KiB"}
    load = {"generate": "burst", "type": "memory_write", "dst": every or senders.written, "nbytes": "1 MiB"}
    no_host = "a pcie_ep node" * (not roles.of_kind("pcie_ep"))
    return [
        Preset(MEMORY, f"Every {noun} reads from {memory}", "read", reads, lacks),
        Preset(MEMORY, f"Every {noun} writes to {memory}", "write", writes, lacks),
        Preset(MEMORY, f"The host loads every {memory if roles.memories else noun}", "load", load, no_host),
    ]


def _collectives(roles: NodeRoles) -> list[Preset]:
    ranks, size = _at_most(roles, roles.senders, _MAX_RANKS), "16 MiB" if roles.accelerators else "1 MiB"
    is_everyone = ranks is roles.senders and roles.sender_noun != "node"
    keys = {"nbytes": size} | ({} if is_everyone else {"ranks": ranks.written})
    lacks = f"at least 2 {roles.sender_noun}s" * (len(ranks) < 2)
    return [
        Preset(COLLECTIVES, COLLECTIVE_TITLES[name], name, {"type": name} | keys, lacks) for name in COLLECTIVE_TYPES
    ]


def _kernels(roles: NodeRoles) -> list[Preset]:
    pes, units = _at_most(roles, roles.of_kind("pe_dma"), _MAX_SENDERS), roles.of_kind("pe_compute")
    mapping: dict[str, Any] = {"pes": pes.written}
    if (hbm := roles.of_kind("hbm")) and len(pes) * len(hbm) <= _MAX_STRIPES:
        mapping["memory"] = hbm.written if isinstance(hbm.written, str) else "hbm"
    else:
        mapping["memory"] = "hbm" if hbm else "sram"
    specs = {id(spec := roles.chip.topology.nodes[name].spec): spec for name in units.ids}.values()
    has_rate = len(units) >= len(roles.of_kind("pe_dma")) and all(spec.bfloat16_tc_flops for spec in specs)
    mapping |= {} if has_rate else {"pe_flops": _PLAIN_PE_RATE}
    lacks = "" if pes and roles.memories else "pe_dma and memory nodes"
    lacks += ". The Models workspace prices a kernel on a GPU" * bool(lacks and roles.of_kind("gpu"))

    def kernel(title: str, **operator: object) -> Preset:
        keys = {"type": "kernel_launch", "operator": operator, "mapping": mapping}
        return Preset(KERNELS, title, str(operator["op"]), keys, lacks)

    def tiled(op: str, stem: str, **shape: object) -> Preset:
        keys = {"type": "kernel_launch", "operator": {"op": op, **shape}, "mapping": AUTO if can_tile_all else mapping}
        return Preset(KERNELS, TILED_TITLES[op], stem, keys, lacks)

    can_tile_all = has_rate and len(roles.of_kind("pe_dma")) * len(hbm) <= _MAX_TILED_STREAMS
    ranks, heads = _at_most(roles, roles.senders, _MAX_SENDERS).written, {"heads": 32, "kv_heads": 8, "head_dim": 128}
    return [
        tiled("gemm", "gemm", quant="bfloat16", m=1024, n=1024, k=1024),
        tiled("context_attention", "prefill", batch=1, seq=1024, **heads),
        tiled("generation_attention", "decode", batch=4, seq=1024, **heads),
        tiled("elementwise", "elementwise", tokens=1024, dim_in=2048, dim_out=1024),
        kernel("Softmax", op="softmax", rows=1024, cols=1024),
        kernel("RMS norm", op="rms_norm", rows=1024, cols=1024),
        Preset(
            KERNELS,
            "Compute for a fixed time",
            "compute",
            {"type": "kernel_launch", "ranks": ranks, "compute_ns": "10 µs"},
        ),
    ]


def _single(roles: NodeRoles) -> list[Preset]:
    near, far = roles.senders.ids[0], (roles.memories or roles.senders).ids[-1]
    lacks, size = "at least 2 nodes" * (near == far), {"nbytes": "64 KiB"}
    others = _at_most(roles, roles.receivers, _MAX_SENDERS)
    sizes = {"generate": "size_sweep", "src": near, "dst": far, "nbytes": "64 B", "max_bytes": "16 MiB", "factor": 4}
    return [
        Preset(SINGLE, "Write", "dma", {"src": near, "dst": far} | size, lacks),
        Preset(SINGLE, "Read", "dma_read", {"type": "dma_read", "src": far, "dst": near} | size, lacks),
        Preset(
            SINGLE,
            "Multicast",
            "multicast",
            {"type": "multicast", "src": near, "dst": others.written} | size,
            f"at least 2 {roles.sender_noun}s" * (len(others) < 2),
        ),
        Preset(SINGLE, "One of each size, 64 B to 16 MiB", "sizes", sizes, lacks),
        Preset(SINGLE, "Barrier", "barrier", {"type": "barrier"}),
    ]
