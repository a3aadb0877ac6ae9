"""Priced operators, and the totals and shares of a list of them."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal, get_args

from aisim_gui.operators.cost import BASES, SOURCES, Basis, Cost, Source, total
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.formulas import SLOWEST_TIER_WARNING
from aisim_gui.spec.operators import Operator
from aisim_gui.spec.parallelism import OperatorRole, Split

Bound = Literal["math", "memory", "link", "latency"]
# A kernel is too small to fill the GPU if it runs below this share of its peak rate and lasts fewer than this many
# start-up times.
_SMALL_KERNEL_EFFICIENCY, _SMALL_KERNEL_START_UPS = 0.25, 10


@dataclass(frozen=True, slots=True)
class PricedOperator:
    """An operator with the cost of all its `count` runs. Only the operators of a model step have a `placement`."""

    name: str
    operator: Operator
    count: int
    cost: Cost
    placement: OperatorRole | None = None

    @property
    def bound(self) -> Bound | None:
        """The limit on this operator: latency, or else the longer part of its speed of light.

        None if it has no work.
        """
        cost = self.cost
        if cost.sol is None or cost.is_neutral:
            return None
        work_ms = min(max(cost.sol.math_ms, cost.sol.mem_ms), cost.latency_ms - cost.start_up_ms)
        is_too_small = work_ms / _SMALL_KERNEL_EFFICIENCY < cost.latency_ms < _SMALL_KERNEL_START_UPS * cost.start_up_ms
        if cost.start_up_ms > work_ms or is_too_small:
            return "latency"
        return "math" if cost.sol.math_ms > cost.sol.mem_ms else "link" if self.operator.communicates else "memory"

    def as_json(self, split: Split | None = None) -> dict[str, object]:
        cost = self.cost
        return {
            "name": self.name,
            "op": self.operator.op,
            "params": self.operator.model_dump(exclude={"op"}),
            "count": self.count,
            "latency_ms": cost.latency_ms,
            "energy_wms": cost.energy_wms,
            "source": cost.source,
            "basis": cost.basis_in_full,
            "basis_kind": cost.basis,
            "notes": list(cost.notes),
            "band": asdict(cost.band) if cost.band else None,
            "rows": [
                dict(zip(cost.axes, row.point, strict=True), latency_ms=row.latency_ms, weight=row.weight)
                for row in cost.rows
            ],
            "sol": asdict(cost.sol) if cost.sol else None,
            "bound": self.bound,
            "start_up_ms": cost.start_up_ms,
            "fallbacks": [asdict(fallback) for fallback in cost.fallbacks],
        } | (_placement_json(self.placement, split) if self.placement and split else {})


def _placement_json(placement: OperatorRole, split: Split) -> dict[str, object]:
    group, stages = placement.group, placement.stages
    ranks = {"name": group, "ranks": split.groups(group, stages[0])[0]} if group else None
    return {"layers": placement.layers, "stages": stages, "group": ranks}


@dataclass(frozen=True)
class Breakdown:
    """Operators that run one after another."""

    operators: tuple[PricedOperator, ...]

    @cached_property
    def total(self) -> Cost:
        return total(priced.cost for priced in self.operators)

    @cached_property
    def known_band(self) -> tuple[Band, float] | None:
        """The total's band from the operators that have one, and their share of its time. None if none has a band.

        The other operators count at their stated times, so the whole error may be larger unless the share is 1.
        """
        if not (total_ms := self.total.latency_ms):
            return None
        costs = [priced.cost for priced in self.operators if priced.cost.latency_ms]
        if not (banded := [(cost.latency_ms / total_ms, cost.band) for cost in costs if cost.band]):
            return None
        low = 1 + sum(share * (band.low - 1) for share, band in banded)
        high = 1 + sum(share * (band.high - 1) for share, band in banded)
        return Band(low, high), 1.0 if len(banded) == len(costs) else sum(share for share, _ in banded)

    @property
    def energy_is_complete(self) -> bool:
        """Whether every operator's power is known. If not, the total energy leaves some operators out."""
        return all(priced.cost.energy_wms > 0 or priced.cost.is_neutral for priced in self.operators)

    @property
    def warnings(self) -> tuple[str, ...]:
        is_one_tier = any(SLOWEST_TIER_WARNING in priced.cost.notes for priced in self.operators)
        return *(fallback.describe() for fallback in self.total.fallbacks), *[SLOWEST_TIER_WARNING] * is_one_tier

    def share_by_source(self) -> dict[Source, float]:
        """Return each source's fraction of the total latency, leaving out sources with none."""
        shares = {source: self._share(p for p in self.operators if p.cost.source == source) for source in SOURCES}
        return {source: share for source, share in shares.items() if share}

    def share_by_basis(self) -> dict[Basis, float]:
        shares = {basis: self._share(p for p in self.operators if p.cost.basis == basis) for basis in BASES}
        return {basis: share for basis, share in shares.items() if share}

    def share_by_bound(self) -> dict[Bound, float]:
        """Return each bound's fraction of the total latency, largest first."""
        shares = {bound: self._share(p for p in self.operators if p.bound == bound) for bound in get_args(Bound)}
        return {bound: shares[bound] for bound in sorted(shares, key=lambda bound: -shares[bound]) if shares[bound]}

    def as_json(self, split: Split | None = None) -> dict[str, object]:
        return {
            "latency_ms": self.total.latency_ms,
            "energy_wms": self.total.energy_wms,
            "energy_is_complete": self.energy_is_complete,
            "source": self.total.source,
            "band": asdict(self.total.band) if self.total.band else None,
            "operators": [priced.as_json(split) for priced in self.operators],
        }

    def _share(self, operators: Iterable[PricedOperator]) -> float:
        latency_ms = sum(priced.cost.latency_ms for priced in operators)
        return latency_ms / self.total.latency_ms if latency_ms else 0.0
