"""Sums a tiled kernel's streams by level of memory, and words the result."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from aisim_gui.engine.kernel_trace import Level, TiledKernel
from aisim_gui.engine.planning.tiling.traffic import Traffic, busiest
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.units import counted, format_binary_bytes, format_bytes, significant

COMPUTE, PE_SRAM = "compute", "PE SRAM"
_CACHE_NAME = re.compile(r"l\d(?!\d\d)", re.IGNORECASE)
_SPILL_RATIO = 1.005


def levels_of(traffic: Traffic) -> tuple[Level, ...]:
    """Return the levels from the PEs outward. The nodes that have one name, apart from their numbers, form a level."""
    machine, fabric = traffic.machine, traffic.machine.fabric
    stream_bytes = np.sum([phase.stream_bytes for phase in traffic.phases], axis=0)
    outer, inner = np.repeat(machine.streams.ends, 2, axis=1)
    is_read, is_feed = np.arange(len(outer)) % 2 == 0, np.repeat(machine.pe_of_hop >= 0, 2)
    nodes_by_name: dict[str, list[int]] = {}
    for node in np.unique(outer).tolist():
        nodes_by_name.setdefault(_level_name(fabric, node), []).append(node)
    levels = []
    for name, nodes in nodes_by_name.items():
        leaves, enters = np.isin(outer, nodes), np.isin(inner, nodes) & ~is_feed
        busy_ns, window_ns = machine.busy_ns(stream_bytes * leaves, traffic.round_trips_ns)
        np.maximum.at(busy_ns, machine.dmas, window_ns)
        read_bytes, fetched_bytes = (stream_bytes[own & is_read].sum() for own in (leaves & ~enters, enters & ~leaves))
        hit_share = max(1 - fetched_bytes / read_bytes, 0.0) if enters.any() and read_bytes else None
        levels.append(_level(fabric, name, nodes, stream_bytes[leaves & ~enters].sum(), busy_ns, hit_share))
    levels.sort(
        key=lambda level: (level.hit_share is None, not np.isin(outer[is_feed], level.nodes).any(), -level.nbytes)
    )
    if (machine.srams >= 0).all():
        busy_ns = np.bincount(machine.srams, traffic.sram_bytes / machine.sram_gbs).astype(np.float64)
        levels.insert(0, _level(fabric, PE_SRAM, machine.srams.tolist(), traffic.sram_bytes.sum(), busy_ns, None))
    return tuple(levels)


def limit_of(traffic: Traffic, levels: Sequence[Level]) -> str:
    times_ns = {COMPUTE: traffic.compute_ns.max()} | {level.name: level.nbytes / level.roof_gbs for level in levels}
    return max(times_ns, key=times_ns.__getitem__)


def details_of(kernels: Sequence[TiledKernel]) -> dict[str, str]:
    """Describe a launch's kernels: the mapping of the longest, the bytes at each level, and what did not fit."""
    main = max(kernels, key=lambda each: max(each.compute_ns, *(own.nbytes / own.roof_gbs for own in each.levels)))
    busy = sum(map(bool, main.tiles_by_pe))
    mapping = f"{counted(main.tiles, 'tile')} of {main.tile}, in {counted(main.waves, 'wave')} on {counted(busy, 'PE')}"
    nbytes = {level.name: 0 for kernel in kernels for level in kernel.levels}
    for level in (level for kernel in kernels for level in kernel.levels):
        nbytes[level.name] += level.nbytes
    details = {
        "mapping": mapping + f" ({main.name}, the longest of {len(kernels)} kernels)" * (len(kernels) > 1),
        "traffic": ", ".join(f"{name} {format_binary_bytes(size)}" for name, size in nbytes.items()),
    }
    caches = [level for level in main.levels if level.hit_share is not None and level.capacity_bytes is not None]
    if caches and (ratio := memory_bytes(main.levels) / main.operand_bytes) > _SPILL_RATIO:
        through = " and ".join(f"{level.name} ({format_bytes(level.capacity_bytes or 0)})" for level in caches)
        details["capacity"] = (
            f"the operands ({format_binary_bytes(main.operand_bytes)}) spill through {through}, so memory moves"
            f" {significant(ratio)} times their size"
        )
    return details


def memory_bytes(levels: Iterable[Level]) -> int:
    """Return the bytes that the operands' own memories moved."""
    return sum(level.nbytes for level in levels if level.hit_share is None and level.name != PE_SRAM)


def _level(
    fabric: Fabric, name: str, nodes: list[int], nbytes: float, busy_ns: np.ndarray, hit_share: float | None
) -> Level:
    capacities = [fabric.nodes[node].spec.capacity_bytes for node in set(nodes)]
    capacity_bytes = None if None in capacities else sum(filter(None, capacities))
    roof_gbs = float(nbytes / busy_ns.max()) if nbytes and busy_ns.any() else math.inf
    share = None if hit_share is None else float(hit_share)
    return Level(name, tuple(nodes), capacity_bytes, round(nbytes), roof_gbs, busiest(busy_ns), share)


def _level_name(fabric: Fabric, node: int) -> str:
    """Name a level after its nodes, such as "L2" for l2_0, "Infinity cache" for infinity_cache3, or "HBM"."""
    name = fabric.names[node].rpartition(".")[2]
    if cache := _CACHE_NAME.match(name):
        return cache[0].upper()
    name = name.rstrip("0123456789_").replace("_", " ") or fabric.nodes[node].spec.kind
    return name.upper() if len(name) <= 5 else name.capitalize()
