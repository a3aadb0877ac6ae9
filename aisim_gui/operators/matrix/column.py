"""One system's column of a matrix: the price of each operator, or the reason that it has none."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

from aisim_gui.operators.breakdown import Breakdown, PricedOperator
from aisim_gui.operators.cost import Cost
from aisim_gui.operators.evidence import Band
from aisim_gui.operators.pricing import Pricer
from aisim_gui.operators.step.graph import step_operators
from aisim_gui.operators.step.memory import Memory, step_memory
from aisim_gui.operators.step.plan import plan_step
from aisim_gui.operators.step.throughput import Phase, Throughput, throughput_of
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.model_config import ModelConfig
from aisim_gui.spec.operators import OperatorEntry
from aisim_gui.spec.step_settings import StepSettings

# An operator's name, and the number of earlier operators with that name.
RowKey = tuple[str, int]
_FLOPS_SUFFIX = "_tc_flops"


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a system has no price, or cannot run the step. `reason` is a few words, and `detail` is the whole message."""

    reason: str
    detail: str

    @classmethod
    def of(cls, error: InputError, otherwise: str = "not priced") -> "Refusal":
        problem = error.problems[0]
        lacks_rate = problem.key.endswith(_FLOPS_SUFFIX)
        return cls(f"no {problem.key.removesuffix(_FLOPS_SUFFIX)}" if lacks_rate else otherwise, str(problem))


@dataclass(frozen=True)
class Column:
    """A system's prices. Only a model step has `memory` and `throughput`. `failure` refuses the whole system."""

    system: str
    cells: dict[RowKey, PricedOperator | Refusal] = field(default_factory=dict)
    memory: Memory | None = None
    throughput: Throughput | None = None
    failure: Refusal | None = None
    warnings: tuple[str, ...] = ()

    @cached_property
    def breakdown(self) -> Breakdown | None:
        """All the operators, or None if any of them has no price."""
        priced = tuple(cell for cell in self.cells.values() if isinstance(cell, PricedOperator))
        return Breakdown(priced) if len(priced) == len(self.cells) and not self.failure else None

    @property
    def total(self) -> Cost | None:
        return self.breakdown.total if self.breakdown else None

    @cached_property
    def refusal(self) -> Refusal | None:
        """Why the system cannot run all the operators, or None if it can."""
        if found := self.failure or next((cell for cell in self.cells.values() if isinstance(cell, Refusal)), None):
            return found
        if self.memory and (shortage := self.memory.describe_shortage()):
            return Refusal("KV cache too small" if self.memory.fits else "does not fit", shortage)
        return None

    @property
    def known_band(self) -> tuple[Band, float] | None:
        return self.breakdown.known_band if self.breakdown else None

    def as_json(self) -> dict[str, object]:
        total, known = self.total, self.known_band
        return {
            "name": self.system,
            "latency_ms": total.latency_ms if total else None,
            "source": total.source if total else None,
            "band": asdict(total.band) if total and total.band else None,
            "known_band": asdict(known[0]) | {"share": known[1]} if known else None,
            "throughput": asdict(self.throughput) if self.throughput else None,
            "memory": self.memory.as_json() if self.memory else None,
            "refusal": asdict(self.refusal) if self.refusal else None,
            "warnings": list(self.warnings),
        }


def list_column(name: str, pricer: Pricer, entries: Iterable[OperatorEntry], prefix: str = "") -> Column:
    """Price each entry. `prefix` is dropped from the start of their names."""
    cells: dict[RowKey, PricedOperator | Refusal] = {}
    seen = Counter[str]()
    for entry in entries:
        label = entry.name.removeprefix(prefix)
        try:
            cells[label, seen[label]] = pricer.price_all([entry]).operators[0]
        except InputError as error:
            cells[label, seen[label]] = Refusal.of(error, "not measured" if pricer.mode == "silicon" else "not priced")
        seen[label] += 1
    breakdown = Column(name, cells).breakdown
    return Column(name, cells, warnings=(*pricer.doubts, *(breakdown.warnings if breakdown else ())))


def step_column(name: str, pricer: Pricer, model: ModelConfig, settings: StepSettings, phase: Phase) -> Column:
    """Price one phase of a model step. Raises InputError for a parallel split that the model does not allow."""
    plan = plan_step(model, settings, pricer.system, pricer.backend)
    if phase == "prefill":
        column = list_column(name, pricer, step_operators(plan, "context"), "context_")
    else:
        column = list_column(name, pricer, step_operators(plan, "generation"), "generation_")
    throughput = throughput_of(plan, phase, column.breakdown) if column.breakdown else None
    memory = step_memory(pricer.system, plan)
    warnings = (*column.warnings, *filter(None, [model.length_warning(memory.length)]))
    return replace(column, memory=memory, throughput=throughput, warnings=warnings)
