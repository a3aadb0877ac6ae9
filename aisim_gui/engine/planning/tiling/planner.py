"""Plans a tiled launch: chooses each kernel's tiles, and turns its traffic into steps."""

import math
from collections import Counter

import numpy as np

from aisim_gui.engine.kernel_trace import TiledKernel
from aisim_gui.engine.planning.capacity import check_fit
from aisim_gui.engine.planning.launch_tree import around
from aisim_gui.engine.planning.pes import Pes
from aisim_gui.engine.planning.steps import OnPe, PlannedTransaction, Series, Step
from aisim_gui.engine.planning.tiling.levels import details_of, levels_of, limit_of, memory_bytes
from aisim_gui.engine.planning.tiling.phases import kernel_step
from aisim_gui.engine.planning.tiling.search import quickest
from aisim_gui.engine.planning.tiling.supply import MAX_STREAMS, Streams, Supply, TooManyStreamsError
from aisim_gui.engine.planning.tiling.tiles import Tiles, scores_per_flop, tilings
from aisim_gui.engine.planning.tiling.traffic import Machine, Traffic
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import LARGEST, counted, format_bytes
from aisim_gui.spec.mapping import MEMORY_KEYS, Mapping, written_mapping
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.operators.latent import MlaBlock
from aisim_gui.spec.tiled_launch import tiled_operator

_KEPT_PLANS = 64  # a model step launches the same few kernels in each layer
_PROBE_FLOPS = 1e6


class TilePlanner:
    def __init__(self, router: Router, pes: Pes) -> None:
        self._router, self._fabric, self._pes = router, router.fabric, pes
        self._plans: dict[tuple[Operator, Mapping], PlannedTransaction] = {}
        self._machines: dict[Mapping, Machine] = {}

    def plan(self, mapping: Mapping, launch: Record) -> PlannedTransaction:
        key = tiled_operator(launch), mapping
        if key not in self._plans:
            if len(self._plans) >= _KEPT_PLANS:
                self._plans.clear()
                self._machines.clear()
            self._plans[key] = self._plan(*key, launch)
        return self._plans[key]

    def _plan(self, operator: Operator, mapping: Mapping, launch: Record) -> PlannedTransaction:
        """Plan the operator's kernels, each as a launch of its own, one after another."""
        machine, steps, kernels = self._machine(mapping, launch), list[Step](), []
        for part in operator.parts().values() if isinstance(operator, MlaBlock) else [operator]:
            if not part.moved_bytes():
                continue
            traffic, kernel = self.tile(part, mapping, launch)
            busy = (pe for pe, count in zip(machine.pes, kernel.tiles_by_pe, strict=True) if count)
            work = OnPe("", kernel_step(self._router, traffic, kernel.flops))
            steps.append(around(self._router, list(map(self._pes.stops_to, busy)), work))
            kernels.append(kernel)
        nbytes = sum(memory_bytes(kernel.levels) for kernel in kernels)
        if nbytes > LARGEST:
            raise launch.error("operator", f"would move more than {LARGEST:g} bytes; make it smaller")
        details = details_of(kernels) if kernels else None
        if details and mapping.pes is None and (spare := self._pes.spare_units()):
            others = f" and {counted(len(spare) - 1, 'other')}" * (len(spare) > 1)
            details["mapping"] += f", without {self._fabric.names[spare[0]]}{others}: a PE has one compute unit"
        return PlannedTransaction(Series(tuple(steps)), nbytes, None, details, tuple(kernels))

    def tile(self, operator: Operator, mapping: Mapping, launch: Record) -> tuple[Traffic, TiledKernel]:
        """Choose one kernel's tiles, and return its traffic and its record. Raises InputError."""
        machine, work = self._machine(mapping, launch), operator.compute_work()
        probe = [(kind, _PROBE_FLOPS) for kind, _ in work]
        probes = (
            self._pes.compute(pe, probe, launch, mapping.pe_flops).compute_ns if work else 0 for pe in machine.pes
        )
        flop_ns = np.fromiter(probes, np.float64) / _PROBE_FLOPS
        score_ns = np.array([1 / (self._fabric.nodes[unit].spec.scores_per_ns or math.inf) for unit in machine.units])
        options = self._fitting(operator, mapping, machine, launch)
        traffic = quickest(machine, options, flop_ns + score_ns * scores_per_flop(operator))
        self._check_operands(traffic, launch)
        tiles, levels = traffic.tiles, levels_of(traffic)
        rates = 1e9 / flop_ns if flop_ns.all() else np.zeros(len(flop_ns))
        efficiencies = [
            1 if mapping.pe_flops else self._fabric.nodes[unit].spec.compute_efficiency for unit in machine.units
        ]
        kernel = TiledKernel(
            name=operator.describe(),
            tile=tiles.shape,
            choices=tiles.choices,
            tiles=tiles.count,
            grid=tiles.grid,
            waves=traffic.waves.count,
            pes=tuple(machine.pes),
            tiles_by_pe=tuple(traffic.waves.tiles_by_pe.tolist()),
            flops=math.fsum(flops for _, flops in work),
            peak_flops=float((rates / efficiencies).sum()),
            sustained_flops=float(rates.sum()),
            compute_ns=float(traffic.compute_ns.max()),
            operand_bytes=math.ceil(sum(operand.nbytes for operand in tiles.operands) + tiles.output_bytes),
            levels=levels,
            limit=limit_of(traffic, levels),
        )
        return traffic, kernel

    def _machine(self, mapping: Mapping, launch: Record) -> Machine:
        key = Mapping.model_validate(mapping.model_dump(include={"pes", "caches", *MEMORY_KEYS}, exclude_none=True))
        if key not in self._machines:
            pes, names, streams = self._pes, self._pes.of_mapping(mapping, launch), Streams(self._router)
            memories = {each: getattr(mapping, each) or mapping.memory for each in MEMORY_KEYS}
            supplies: dict[str | None, Supply] = {}
            for memory_key, memory in memories.items():
                if memory not in supplies:
                    supplies[memory] = self._supply(memory, memory_key, mapping, launch, names, streams)
            parts = ([pes.dma_of(pe), pes.unit_of(pe), pes.parts[pe].get("sram", -1)] for pe in names)
            dmas, units, srams = np.array(list(parts)).T
            by_key = {each: supplies[memory] for each, memory in memories.items()}
            self._machines[key] = Machine(self._fabric, names, dmas, units, srams, streams, by_key)
        return self._machines[key]

    def _supply(
        self, memory: str | None, key: str, mapping: Mapping, launch: Record, names: list[str], streams: Streams
    ) -> Supply:
        pes, written = self._pes, written_mapping(launch)
        homes = pes.homes(memory, names, written, key) if memory else [pes.main_memory(names, launch)] * len(names)
        try:
            return Supply(self._router, pes, names, homes, mapping.caches is not False, streams)
        except TooManyStreamsError:
            cause = f"{len(names):,} PEs and {len(homes[0]):,} memories need more than {MAX_STREAMS:,} streams"
            remedy = "give the mapping fewer pes, or write memory: hbm for each PE's nearest"
            raise written.error(key, f"{cause}, which is the limit; {remedy}") from None

    def _fitting(self, operator: Operator, mapping: Mapping, machine: Machine, launch: Record) -> list[Tiles]:
        """Return the tilings that fit in every PE. Sums lie in SRAM, unless the compute unit has a capacity."""
        nodes = self._fabric.nodes
        sram_bytes, register_bytes = (
            min(
                (size for node in own.tolist() if node >= 0 and (size := nodes[node].spec.capacity_bytes) is not None),
                default=None,
            )
            for own in (machine.srams, machine.units)
        )

        def shortfall(tiles: Tiles) -> tuple[float, int, str] | None:
            if register_bytes is not None and tiles.sum_bytes > register_bytes:
                return tiles.sum_bytes, register_bytes, "compute unit"
            needed_bytes = tiles.buffer_bytes + tiles.sum_bytes * (register_bytes is None)
            return (needed_bytes, sram_bytes, "SRAM") if sram_bytes is not None and needed_bytes > sram_bytes else None

        options = list(tilings(operator, mapping, len(machine.pes)))
        if all(map(shortfall, options)):
            options = list(tilings(operator, mapping, len(machine.pes), min_side=1))
        if fitting := [tiles for tiles in options if not shortfall(tiles)]:
            return fitting
        needed_bytes, held_bytes, part = min(filter(None, map(shortfall, options)))
        key = next((key for key in ("tile_m", "tile_n") if getattr(mapping, key)), "")
        cause = f"a tile needs {format_bytes(needed_bytes)}, and a PE's {part} holds {format_bytes(held_bytes)}"
        raise written_mapping(launch).error(
            key, f"{cause}; {'choose a smaller tile, or ' * bool(key)}raise its capacity_bytes"
        )

    def _check_operands(self, traffic: Traffic, launch: Record) -> None:
        """Refuse operands that do not fit in their memories. A memory holds what its PEs read and write."""
        tiles, supplies, held_bytes = traffic.tiles, traffic.machine.supplies, Counter[int]()
        operands = [(each.memory_key, each.nbytes, each.tile_bytes) for each in tiles.operands]
        for key, nbytes, tile_bytes in (
            *operands,
            ("output_memory", tiles.output_bytes, tiles.output_bytes / tiles.count),
        ):
            tiles_by_home = Counter[tuple[int, ...]]()
            for home, count in zip(supplies[key].homes, traffic.waves.tiles_by_pe.tolist(), strict=True):
                tiles_by_home[home] += count
            for home, count in tiles_by_home.items():
                held_bytes.update(dict.fromkeys(home, int(min(nbytes, count * tile_bytes) / len(home))))
        mapping = written_mapping(launch)
        written, key = next(((mapping, key) for key in MEMORY_KEYS if key in mapping), (launch, "operator"))
        check_fit(self._fabric, held_bytes, written, key, "make the operator smaller, keep it in a larger memory")
