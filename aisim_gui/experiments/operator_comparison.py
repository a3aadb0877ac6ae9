"""The job behind the Operators panel's four times: for each operator, or for one operator against its size."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.design.design import Design
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.chart_data import Curve, Dot, Ink
from aisim_gui.experiments.operator_pricing import pricer_for
from aisim_gui.experiments.operator_query import OperatorQuery, Stage
from aisim_gui.spec.four_times import METHODS, Estimate, FourTimes
from aisim_gui.workers.worker_process import advance, begin

if TYPE_CHECKING:
    from aisim_gui.experiments.operator_times import OperatorTimer
    from aisim_gui.operators import Breakdown, Pricer
    from aisim_gui.spec.operators import Operator

INKS: dict[str, Ink] = dict(zip(METHODS, ("sol", "silicon", "empirical", "simulated"), strict=True))
_SIZES_PER_AXIS = 10


@dataclass(frozen=True, slots=True)
class TimesQuery:
    """`die` is a file, the name of one of the study's `designs`, or None for the system's own.

    A design stands in for its file, so that its edits count. `sized` names the operator to time against its size.
    """

    query: OperatorQuery
    system: OpenSystem | None
    stage: Stage
    die: Path | str | None
    designs: dict[str, Design]
    sized: str | None = None


@dataclass(frozen=True, slots=True)
class TimesAnswer:
    """`operators` and `launches` are in execution order. `against_size` has the curves along each axis of `sized`.

    `die` is the file, or the name of the design, that was simulated. An operator that it cannot run has no launch.
    """

    die: Path | str | None
    die_name: str
    operators: tuple[FourTimes, ...] = ()
    launches: tuple[dict[str, Any] | None, ...] = ()
    against_size: tuple[tuple[Curve, ...], ...] = ()
    why_not_simulated: str = ""


def four_times(asked: TimesQuery) -> TimesAnswer:
    """Find the times that a query asks for. Raises InputError."""
    # Imported here, so that the window starts without the pricing modules.
    from aisim_gui.experiments.operator_charts import measured_operators
    from aisim_gui.experiments.operator_times import OperatorTimer, own_die

    begin("Pricing")
    pricer, die = pricer_for(asked.query, asked.system), asked.die
    breakdown = _breakdown(pricer, asked)
    if die is None and (die := own_die(pricer.system)[0]):
        die = next((name for name, design in asked.designs.items() if design.path == die), die)
    design = asked.designs[die] if isinstance(die, str) else None
    timer = OperatorTimer(pricer, design.options.topology_of(design.parse()) if design else die)
    name = die if isinstance(die, str) else timer.die or ""
    begin(f"Simulating on {name}" if name else "Pricing")
    if asked.sized is None:
        times = timer.times_of(breakdown, advance)
        launches = (
            timer.launch(priced.operator) if own.simulated.latency_ms else None
            for priced, own in zip(breakdown.operators, times, strict=True)
        )
        return TimesAnswer(die, name, tuple(times), tuple(launches))
    priced, lines = measured_operators(pricer, breakdown)[asked.sized]
    curves = []
    for position, (axis, rows) in enumerate(lines.items()):
        advance(position / len(lines))
        there = priced.operator.model_copy(update=dict(zip(lines, rows[0].point, strict=True)))
        curves.append(_curves(timer, there, axis, [int(row.point[position]) for row in rows]))
    simulated = timer.simulated(priced.operator)
    why = simulated.note if simulated.latency_ms is None else ""
    return TimesAnswer(die, name, against_size=tuple(curves), why_not_simulated=why)


def _breakdown(pricer: "Pricer", asked: TimesQuery) -> "Breakdown":
    from aisim_gui.operators import price_model
    from aisim_gui.spec.files.documents import read_document
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.operators import read_operator_list

    subject = asked.query.subject
    if subject.kind == "operators":
        return pricer.price_all(read_operator_list(read_document(subject.path)))
    step = price_model(pricer, load_model(subject.path), asked.query.request())
    return step.prefill if asked.stage == "prefill" else step.decode


def _curves(timer: "OperatorTimer", operator: "Operator", axis: str, sizes: list[int]) -> tuple[Curve, ...]:
    """Time an operator at some of the measured sizes. The chart already has the table's curve."""
    low, high = min(sizes), max(sizes)
    aims = (low * (high / low) ** (step / (_SIZES_PER_AXIS - 1)) for step in range(_SIZES_PER_AXIS))
    some = sorted({min(sizes, key=lambda size: max(size / aim, aim / size)) for aim in aims})

    def dots(method: "Callable[[Operator], Estimate]", own: list[int]) -> tuple[Dot, ...]:
        times_ms = ((size, method(operator.model_copy(update={axis: size})).latency_ms) for size in own)
        return tuple(Dot(size, time_ms) for size, time_ms in times_ms if time_ms)

    curves = (
        Curve("SOL", "sol", "line", dots(timer.estimates.sol, sizes)),
        Curve("empirical", "empirical", "line", dots(timer.estimates.empirical, some)),
        Curve("die", "simulated", "joined", dots(timer.simulated, some)),
    )
    return tuple(curve for curve in curves if curve.dots)
