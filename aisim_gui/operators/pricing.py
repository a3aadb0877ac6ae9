"""`Pricer`, which chooses how to price each operator: from tables, from similar systems or by formula."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from aisim_gui.operators.breakdown import Breakdown, PricedOperator
from aisim_gui.operators.cost import CommFallback, Cost, SolParts, total
from aisim_gui.operators.evidence import Band, Row
from aisim_gui.operators.formulas import (
    MS_PER_S,
    SLOWEST_TIER_WARNING,
    at_stated_rate,
    is_across_tiers,
    rule_of_thumb,
    speed_of_light,
)
from aisim_gui.operators.nearest import NearestSystems
from aisim_gui.operators.scaling import across_nodes, scaled, scaled_latency_ms
from aisim_gui.operators.tables.catalog import backend_of, find_table_files
from aisim_gui.operators.tables.layouts import LAYOUTS
from aisim_gui.operators.tables.measured import MeasuredTables, can_borrow
from aisim_gui.operators.tables.user_rows import notes_on
from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import (
    AttentionBlock,
    CustomAllReduce,
    GroupOperator,
    MoeCombine,
    MoeDispatch,
    Operator,
    OperatorEntry,
)
from aisim_gui.spec.step_settings import MODES, Mode, PricingSettings
from aisim_gui.spec.system import System, load_system, with_system_overrides
from aisim_gui.spec.topology.calibration import CollectiveCalibration, overlaid
from aisim_gui.spec.topology.collectives import SMALL_BYTES

if TYPE_CHECKING:
    from aisim_gui.operators.network import Network

_MAIN_KERNELS = ("gemm", "context_attention", "generation_attention", "moe")


class Pricer:
    """The source of operator costs for one system, in one of the four modes.

    `backend` and `version` choose among the tables in the system's `data_dir`. `measurements` are the user's own files,
    whose rows override the system's. They are assumed to be measured on the system as its file describes it, before any
    overrides. `learns_from` names the bundled systems from which an operator without a table may be estimated.
    """

    def __init__(
        self,
        system: System,
        mode: Mode = "hybrid",
        backend: str | None = None,
        version: str | None = None,
        measurements: Iterable[Path] = (),
        learns_from: Iterable[str] | None = None,
    ) -> None:
        if mode not in MODES:
            raise InputError(Problem("", 0, "mode", f"unknown mode {quoted(mode)}" + suggestion(mode, MODES)))
        self.system = system
        self.mode = mode
        files, own = find_table_files(system, backend, version), tuple(measurements)
        self._own_files = own
        self.backend = backend or backend_of(files)
        as_in_file, origin = system.unedited or system, system.measured_on
        # Rows measured on systems with different parameters cannot share a grid.
        needs_own_grid = bool(own) and as_in_file.rates != origin.rates
        self._own = MeasuredTables(as_in_file, {}, own) if needs_own_grid else None
        self._tables = MeasuredTables(origin, files, () if needs_own_grid else own)
        self._nearest = NearestSystems(system, learns_from, self.backend)
        self._networks: dict[object, Network] = {}
        self._lacks_main_tables = not all(map(self._tables.has_file_for, _MAIN_KERNELS))

    @classmethod
    def of(cls, settings: PricingSettings, system: System | None = None) -> Self:
        """Create a pricer from settings. If `system` is given, it replaces the settings' system file and overrides."""
        system = system or with_system_overrides(load_system(settings.system), settings.overrides)
        return cls(system, settings.mode, settings.backend, settings.backend_version, settings.measurements)

    def in_mode(self, mode: Mode) -> Self:
        """Return a pricer in another mode, which shares the tables that this one has read."""
        other = copy(self)
        other.mode = mode
        return other

    def without_tables(self) -> Self:
        """Return a pricer that estimates as if this system had never been measured."""
        own = find_table_files(self.system)
        others = [name for name, path in bundled("system").items() if find_table_files(load_system(path)) != own]
        other = type(self)(self.system, learns_from=others)
        other._tables = MeasuredTables(self.system.measured_on, {}, ())
        return other

    def without_evidence(self) -> Self:
        """Return a quicker pricer that gives the same times, but does not say which rows they came from."""
        quick = copy(self)
        quick._tables = self._tables.without_evidence()
        return quick

    @property
    def doubts(self) -> list[str]:
        """Warnings about the system file, and about skipped rows in the user's measurements."""
        return [*self.system.doubts, *(note for path in self._own_files for note in notes_on(path))]

    @cached_property
    def network(self) -> "Network":
        """The system's graph, calibrated as in `aisim run`."""
        # The engine is slow to import, and most prices do not need it.
        from aisim_gui.operators.calibration import calibration_of
        from aisim_gui.operators.network import Network

        return Network(self.system, calibration_of(self.system))

    def price(self, operator: Operator, written: Record | None = None) -> Cost:
        """Price one run of an operator. `written` is the input record that an error should point at.

        Raises InputError for missing FLOPS, for a damaged table or, in silicon mode, for a missing slice.
        """
        sol_cost = speed_of_light(self.system, operator)
        if sol_cost.is_neutral:
            return sol_cost
        if self.mode == "sol":
            has_tiers = isinstance(operator, GroupOperator) and is_across_tiers(self.system, operator)
            return replace(sol_cost, notes=(SLOWEST_TIER_WARNING,)) if has_tiers else sol_cost
        sol = sol_cost.sol or SolParts(0.0, 0.0)
        cost = self._from_tables(operator) if operator.op in LAYOUTS else None
        cost = cost or self._estimate(operator, sol, written)
        if isinstance(operator, GroupOperator) and is_across_tiers(self.system, operator):
            cost = replace(cost, notes=(*cost.notes, "the SOL time assumes that every byte uses the slowest tier"))
        return replace(
            cost, sol=sol, band=cost.band or (self._nearest.default_band if self._lacks_main_tables else None)
        )

    def price_all(self, entries: Iterable[OperatorEntry]) -> Breakdown:
        """Price every entry. Raises one InputError that lists the problems of all the entries."""
        priced, problems = [], Problems()
        for entry in entries:
            with problems.gathered():
                cost = self.price(entry.operator, entry.written) * entry.count
                priced.append(PricedOperator(entry.name, entry.operator, entry.count, cost, entry.placement))
        problems.raise_if_any()
        return Breakdown(tuple(priced))

    def measured_around(self, operator: Operator) -> dict[str, tuple[Row, ...]]:
        """Return, for each axis, the line of measured rows along it that passes nearest to the operator.

        Charts draw these rows. The result is empty if the operator's slice was not measured.
        """
        lines = self._tables.around(operator) if operator.op in LAYOUTS else {}
        if self._tables.system.rates == self.system.rates:
            return lines

        def on_this_system(row: Row) -> Row:
            there = operator.model_copy(update=dict(zip(lines, row.point, strict=True)))
            return replace(row, latency_ms=self.price(there).latency_ms)

        return {axis: tuple(map(on_this_system, rows)) for axis, rows in lines.items()}

    def _from_tables(self, operator: Operator) -> Cost | None:
        """Look an operator up. User rows in a separate grid come first, unless they would have to be extrapolated."""
        if self._own is None:
            return self._scaled_from(self._tables, operator)
        rows = self._own.own_slice(operator)
        first, second = (
            (self._own, self._tables) if rows and rows.basis != "extrapolated" else (self._tables, self._own)
        )
        return self._scaled_from(first, operator) or self._scaled_from(second, operator)

    def _scaled_from(self, tables: MeasuredTables, operator: Operator) -> Cost | None:
        """Look an operator up in these tables, and scale its cost to this system's parameters."""
        try:
            measured_sol = speed_of_light(tables.system, operator)
        except InputError:  # the measured system lacks this compute type
            return None
        may_borrow = self.mode != "silicon" and can_borrow(operator)
        cost = None
        if self._has_same_tiers(tables, operator):
            cost = tables.own_slice(operator)
            if cost and self.mode == "empirical":
                cost = replace(cost, source="empirical", energy_wms=0.0)
            cost = cost or tables.stand_in(operator) or (tables.similar_slice(operator) if may_borrow else None)
        if cost is None and isinstance(operator, MoeDispatch | MoeCombine):
            return self._exchange_across_nodes(tables, operator, may_borrow)
        if cost is None:
            return None
        if isinstance(operator, GroupOperator):
            return self._scale_collective(cost, tables.system, operator)
        if (sol := speed_of_light(self.system, operator)) == measured_sol:
            return cost
        return scaled(
            cost, scaled_latency_ms(cost, sol.latency_ms / measured_sol.latency_ms), tables.system, self.system
        )

    def _has_same_tiers(self, tables: MeasuredTables, operator: Operator) -> bool:
        """Check that the measurement used the same tiers of links as the operator would use on this system."""
        origin = tables.system
        if isinstance(operator, MoeDispatch | MoeCombine):
            return origin.nodes_for(operator.moe_ep) == self.system.nodes_for(operator.moe_ep)
        if not isinstance(operator, GroupOperator):
            return True
        if operator.gpus > max(2 * tables.largest_group(operator), origin.node.num_gpus_per_node):
            return False  # too far beyond the table, so the graph prices it
        if not is_across_tiers(origin, operator):
            return self.system.bandwidth_key(operator.gpus) in ("intra_node_bw", origin.bandwidth_key(operator.gpus))
        has_same_nodes = origin.nodes_for(operator.gpus) == self.system.nodes_for(operator.gpus)
        return has_same_nodes and operator.gpus <= tables.largest_group(operator)

    def _scale_collective(self, cost: Cost, origin: System, operator: GroupOperator) -> Cost:
        """Scale a measured collective to this system's links."""
        system, gpus = self.system, operator.gpus
        if all(value == system.rates[key] for key, value in origin.rates.items() if hasattr(origin.node, key)):
            return cost
        measured_sol_ms, sol_ms = (speed_of_light(each, operator).latency_ms for each in (origin, system))
        if isinstance(operator, CustomAllReduce) and origin.nodes_for(gpus) == system.nodes_for(gpus) == 1:
            # In a custom all-reduce the GPUs read each other's memory in parallel, so link latency counts once.
            delay_ms = max(0.0, system.node.p2p_latency - origin.node.p2p_latency) * MS_PER_S
            latency_ms = scaled_latency_ms(cost, sol_ms / measured_sol_ms) + delay_ms
            cost = replace(cost, start_up_ms=cost.start_up_ms + delay_ms)
        else:
            # If the simulated collective gets slower, add the difference. If it gets faster, scale by the ratio.
            before_ms, now_ms = (self._network_of(each).cost(operator).latency_ms for each in (origin, system))
            latency_ms = cost.latency_ms + (now_ms - before_ms) * (
                1 if now_ms > before_ms else cost.latency_ms / before_ms
            )
        if cost.latency_ms >= measured_sol_ms:
            # Across tiers some bytes can avoid the slower tier, so the floor may lie below the speed of light.
            latency_ms = max(latency_ms, min(sol_ms, operator.moved_bytes() / system.node.intra_node_bw * MS_PER_S))
        return cost if math.isclose(latency_ms, cost.latency_ms) else scaled(cost, latency_ms, origin, system)

    def _exchange_across_nodes(
        self, tables: MeasuredTables, exchange: MoeDispatch | MoeCombine, may_borrow: bool
    ) -> Cost | None:
        nodes = self.system.nodes_for(exchange.moe_ep)
        if max(nodes, tables.system.nodes_for(exchange.moe_ep)) == 1:
            return None
        if (found := tables.on_one_node(exchange, may_borrow)) is None:
            return None
        measured, cost, backend = found
        phase = "context" if exchange.kernel == "deepep_ht" else "generation"
        record = CommFallback(phase, backend, exchange.moe_ep, nodes, measured.moe_ep, 1)
        return replace(across_nodes(cost, measured, tables.system, exchange, self.system), fallbacks=(record,))

    def _estimate(self, operator: Operator, sol: SolParts, written: Record | None) -> Cost:
        if isinstance(operator, AttentionBlock):
            return self._estimate_mla_block(operator, sol, written)
        is_beyond_table = isinstance(operator, GroupOperator) and self._tables.own_slice(operator)
        if self.mode == "silicon" and operator.op in LAYOUTS and not is_beyond_table:
            cause = f"silicon mode needs measurements, but {self._tables.describe_missing(operator)}"
            place, key = (written, "op") if written else (self.system.written, "data_dir")
            raise place.error(key, f"{cause}; hybrid mode gives an estimate")
        if operator.communicates:
            return self._estimate_communication(operator, sol)
        learnt = self._nearest.estimate(operator, sol) if operator.op in LAYOUTS else None
        return learnt or rule_of_thumb(self._nearest.gpu, operator, sol)

    def _estimate_mla_block(self, block: AttentionBlock, sol: SolParts, written: Record | None) -> Cost:
        has_no_parts = self.mode != "silicon" and not self._tables.has_file_for("gemm")
        if has_no_parts and (learnt := self._nearest.estimate(block, sol)):
            return learnt
        parts = {name: self.price(part, written) for name, part in block.parts().items()}
        notes = (f"{name} {part.basis_in_full}" for name, part in parts.items())
        return replace(total(parts.values()), notes=("the sum of its kernels", *notes))

    def _estimate_communication(self, operator: Operator, sol: SolParts) -> Cost:
        """Price communication that no table covers, from the system's links.

        On a system that lacks its main tables, the band extends to the efficiency that measured systems' links achieve.
        """
        if not isinstance(operator, GroupOperator):
            return at_stated_rate(self.system, operator, sol)
        cost = self._floored_at_measured_group(self._network_of(self.system).cost(operator), operator)
        can_learn_band = self._lacks_main_tables and not is_across_tiers(self.system, operator)
        if can_learn_band and (learnt := self._nearest.estimate(operator, sol)) and learnt.band:
            ratio = learnt.latency_ms / cost.latency_ms
            return replace(cost, band=Band(min(1, ratio * learnt.band.low), max(1, ratio * learnt.band.high)))
        return cost

    def _floored_at_measured_group(self, cost: Cost, operator: GroupOperator) -> Cost:
        """Raise a collective's cost to that of a small message on the largest measured group.

        The simulation uses a fit, which may lie below the measured rows. More GPUs never make a small message faster.
        """
        gpus = max(tables.largest_group(operator) for tables in (self._tables, self._own) if tables)
        if not 1 < gpus < operator.gpus:
            return cost
        elements = math.ceil(operator.elements * min(1, SMALL_BYTES / operator.buffer_bytes))
        least = self._from_tables(operator.model_copy(update={"gpus": gpus, "elements": elements}))
        if least is None or least.latency_ms <= cost.latency_ms:
            return cost
        return replace(cost, latency_ms=least.latency_ms, notes=(*cost.notes, f"raised to the time on {gpus} GPUs"))

    @cached_property
    def _calibration(self) -> tuple[CollectiveCalibration, ...]:
        """The system's calibration, overridden by a fit to any NCCL rows that the user gave."""
        from aisim_gui.operators.calibration import fitted_to

        own = MeasuredTables(self.system.unedited or self.system, {}, self._own_files)
        return overlaid(self.network.calibration, fitted_to(own, may_borrow=not self.network.calibration))

    def _network_of(self, system: System) -> "Network":
        from aisim_gui.operators.network import Network

        if system is self.system and self._calibration == self.network.calibration:
            return self.network
        if (key := tuple(system.rates.values())) not in self._networks:
            self._networks[key] = Network(system, self._calibration)
        return self._networks[key]
