"""The inspector's rows on energy: of a run, of a transaction, and of some nodes and links."""

from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.metrics.energy_use import EnergyUse, kind_label
from aisim_gui.analysis.result import Result
from aisim_gui.design.chip import Chip
from aisim_gui.design.editable_parameters import WIRE_ENERGY
from aisim_gui.engine.energy import energy_of_part
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.units import format_energy, format_power, significant
from aisim_gui.viewmodel.inspector.facts import Fact

ENERGY = "Energy"
_MAX_KINDS = 5


def format_rate(unit: str, rate: float) -> str:
    return f"{significant(rate, 4)} {unit}"


def run_energy_facts(result: Result) -> list[Fact]:
    return _use_facts(result.energy_use) if result.energy_use else []


def transaction_energy_facts(result: Result, row: int) -> list[Fact]:
    trace, rates = result.trace, result.fabric.energy_rates
    if rates is None:
        return []

    def compute() -> EnergyUse:
        energy = energy_of_part(rates, trace.legs, result.legs_of(row), trace.routes, trace.labels)
        return EnergyUse.of(result.fabric, energy, float(trace.transactions.total_ns[row]))

    return _use_facts(result.cached("energy", row, compute))


def chosen_energy_facts(result: Result, chosen: Ints) -> list[Fact]:
    """Give the whole energy of some transactions."""
    if (energy := result.trace.energy) is None:
        return []
    text = format_energy(energy.transaction_pj[chosen].sum(), is_partial=bool(energy.is_partial[chosen].any()))
    return [Fact(ENERGY, text, "of these transactions, whole")]


def place_energy_facts(result: Result, places: Ints) -> list[Fact]:
    if (energy := result.trace.energy) is None or result.energy_use is None:
        return []
    own_pj = float(energy.transfer_pj[places].sum() + energy.compute_pj[places].sum())
    is_partial = bool(energy.lacks_figure[places].any())
    if not own_pj:
        return [Fact(ENERGY, "no figure")] * is_partial
    share = f"{format_share(own_pj / result.energy_use.total_pj)} of the run’s"
    return [Fact(ENERGY, format_energy(own_pj, is_partial=is_partial), share)]


def wire_energy_facts(chip: Chip, place: int | None = None) -> list[Fact]:
    """Give the chip's figure for on-die wire or, for a link that has no figure of its own, what follows from it."""
    if (per_mm := chip.topology.pj_per_bit_mm) is None:
        return []
    if place is None:
        return [Fact("Wire energy", format_rate("pJ/bit/mm", per_mm), key=WIRE_ENERGY)]
    link = chip.fabric.link_at(place)
    if link.spec.pj_per_bit is not None or (per_bit := chip.topology.link_pj_per_bit(link)) is None:
        return []
    origin = f"distance × {format_rate('pJ/bit/mm', per_mm)}"
    return [Fact("Energy per bit", format_rate("pJ/bit", per_bit), origin, key="pj_per_bit")]


def _use_facts(use: EnergyUse) -> list[Fact]:
    facts = [Fact("Total", format_energy(use.total_pj, is_partial=use.is_partial), "partial" * use.is_partial)]
    if use.is_partial:
        facts.append(Fact("No figure for", use.lacking_text, place=use.lacking[0]))
    if use.mean_power_w:
        facts.append(Fact("Mean power", "≥ " * use.is_partial + format_power(use.mean_power_w)))
    kinds = [(kind_label(kind), pj) for kind, pj in use.by_kind_pj.items()]
    if len(kinds) > _MAX_KINDS:
        kinds[_MAX_KINDS - 1 :] = [("others", sum(pj for _, pj in kinds[_MAX_KINDS - 1 :]))]
    return facts + [Fact(f"In {label}", format_energy(pj), format_share(pj / use.total_pj)) for label, pj in kinds]
