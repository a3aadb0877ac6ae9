"""A run's energy in brief: its total, its mean power, and the kinds of part that used it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from aisim_gui.engine.trace import Energy
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Ints, distinct
from aisim_gui.spec.core.units import counted, format_energy, format_power

LINKS, FLOPS = "links", "flops"
_W_PER_PJ_PER_NS = 1e-3


@dataclass(frozen=True)
class EnergyUse:
    """`by_kind_pj` has the node kinds, `LINKS` and `FLOPS` that used any energy, the largest first.

    `lacking` lists the places whose work is left out, because they have no figure for it.
    """

    total_pj: float
    mean_power_w: float | None
    by_kind_pj: dict[str, float]
    lacking: tuple[int, ...]
    lacking_text: str

    @classmethod
    def of(cls, fabric: Fabric, energy: Energy, time_ns: float) -> "EnergyUse":
        by_kind_pj = {kind: float(energy.transfer_pj[nodes].sum()) for kind, nodes in fabric.nodes_of_kind.items()}
        by_kind_pj[LINKS] = float(energy.transfer_pj[fabric.hops.first :].sum())
        by_kind_pj[FLOPS] = float(energy.compute_pj.sum())
        ranked = {str(kind): pj for kind, pj in sorted(by_kind_pj.items(), key=lambda item: -item[1]) if pj}
        power_w = energy.total_pj / time_ns * _W_PER_PJ_PER_NS if time_ns else None
        lacking = np.flatnonzero(energy.lacks_figure)
        return cls(energy.total_pj, power_w, ranked, tuple(lacking.tolist()), _counted_parts(fabric, lacking))

    @property
    def is_partial(self) -> bool:
        return bool(self.lacking)

    def __str__(self) -> str:
        """Give the total, the mean power and the largest shares in one line."""
        notes = [f"mean power {format_power(self.mean_power_w)}"] if self.mean_power_w else []
        shares = (f"{kind_label(kind)} {pj / self.total_pj:.0%}" for kind, pj in list(self.by_kind_pj.items())[:3])
        notes += filter(None, [", ".join(shares)])
        notes += [f"partial: no figure for {self.lacking_text}"] * self.is_partial
        total = f"Energy {'at least ' * self.is_partial}{format_energy(self.total_pj)}"
        return f"{total} ({'; '.join(notes)})" if notes else total


def kind_label(kind: str) -> str:
    return "FLOPs" if kind == FLOPS else kind


def energy_json(fabric: Fabric, energy: Energy | None, makespan_ns: float) -> dict[str, Any]:
    """Return a run's energy as `aisim run --json` prints it."""
    if energy is None:
        return {"energy_pj": None}
    use, by_place_pj = EnergyUse.of(fabric, energy, makespan_ns), energy.place_pj
    nodes = np.flatnonzero(by_place_pj[: fabric.hops.first])
    return {
        "energy_pj": use.total_pj,
        "energy_is_partial": use.is_partial,
        "mean_power_w": use.mean_power_w,
        "energy_by_kind_pj": use.by_kind_pj,
        "energy_by_node_pj": {fabric.names[node]: float(by_place_pj[node]) for node in nodes.tolist()},
        "no_energy_figure": [fabric.names[place] for place in use.lacking],
    }


def _counted_parts(fabric: Fabric, places: Ints) -> str:
    """Name one place, or count several. The two directions of a link count once."""
    is_node = places < fabric.hops.first
    counts = {
        "node": int(is_node.sum()),
        "link": len(distinct(fabric.hops.link[places[~is_node] - fabric.hops.first])),
    }
    if sum(counts.values()) == 1:
        return fabric.label(int(places[0]))
    return " and ".join(counted(count, noun) for noun, count in counts.items() if count)
