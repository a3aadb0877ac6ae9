"""What the Operators panel asks, the job that answers it in the worker, and the last good answer."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.quant import GemmQuant
from aisim_gui.spec.units import counted

if TYPE_CHECKING:
    from aisim_gui.operators import Basis, Breakdown, Cost, PricedOperator, Source
    from aisim_gui.spec.operators import Mode

Submit = Callable[..., Future[Any]]
Stage = Literal["prefill", "decode"]
Bound = Literal["math", "memory", "link"]

_COMMUNICATION = ("p2p", "custom_allreduce", "nccl")


@dataclass(frozen=True, slots=True)
class Subject:
    """What is priced: a model's config, or a list of operators."""

    kind: Literal["model", "operators"]
    path: Path


@dataclass(frozen=True, slots=True)
class Question:
    """The fields from `batch` on apply only to a model. With no `quant`, its checkpoint's is used."""

    system: Path
    subject: Subject
    mode: "Mode" = "hybrid"
    batch: int = 8
    isl: int = 2048
    tp: int = 8
    pp: int = 1
    quant: GemmQuant | None = None


@dataclass(frozen=True, slots=True)
class Line:
    """One operator. `cost`, `math_ms` and `mem_ms` cover all its runs; `share` is of the sheet's total."""

    position: int
    name: str
    what: str
    count: int
    cost: "Cost"
    each_ms: float
    share: float
    math_ms: float
    mem_ms: float
    moves_over: Literal["memory", "link"]

    @property
    def bound(self) -> Bound | None:
        """The longer side of the speed of light. None for an operator with no work."""
        if not (self.math_ms or self.mem_ms):
            return None
        return "math" if self.math_ms > self.mem_ms else self.moves_over

    def share_of_time(self, part_ms: float) -> float:
        return part_ms / self.cost.latency_ms if part_ms else 0.0


@dataclass(frozen=True, slots=True)
class Sheet:
    """Operators in the order that they run, and what they add up to."""

    title: str
    lines: tuple[Line, ...]
    total: "Cost"
    share_by_source: "dict[Source, float]"
    share_by_basis: "dict[Basis, float]"
    energy_is_complete: bool

    def share_by_bound(self) -> dict[Bound, float]:
        """Fractions of the total latency, the largest first."""
        shares: dict[Bound, float] = {}
        for line in self.lines:
            if line.bound:
                shares[line.bound] = shares.get(line.bound, 0.0) + line.share
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


@dataclass(frozen=True, slots=True)
class Answer:
    """A list of operators has no stages, so its one sheet stands for both."""

    subject: str
    setting: str
    sheets: dict[Stage, Sheet]
    warnings: tuple[str, ...] = ()


def example() -> Question:
    return Question(bundled("system")["h100_sxm"], Subject("model", bundled("model")["Llama-3.1-70B"]))


def price(question: Question) -> Answer:
    """Reads the files afresh. Raises InputError."""
    # Imported here, so that the window starts without them.
    from aisim_gui.operators import Pricer, price_model
    from aisim_gui.spec.documents import read_document
    from aisim_gui.spec.model_config import StepSettings, load_model
    from aisim_gui.spec.operators import read_operator_list
    from aisim_gui.spec.record import Record
    from aisim_gui.spec.system import load_system
    from aisim_gui.spec.validation import validate

    pricer, path = Pricer(load_system(question.system), question.mode), question.subject.path
    if question.subject.kind == "operators":
        breakdown = pricer.price_all(read_operator_list(read_document(path)))
        sheet = _sheet(counted(len(breakdown.operators), "operator"), breakdown)
        return Answer(path.stem, f"{pricer.system.name}, {question.mode} mode", {"prefill": sheet, "decode": sheet})
    settings = validate(
        StepSettings, Record((key, getattr(question, key)) for key in ("batch", "isl", "tp", "pp", "quant"))
    )
    step = price_model(pricer, load_model(path), settings)
    tokens = f"{settings.batch:,} × {counted(settings.isl, 'token')}"
    sheets: dict[Stage, Sheet] = {
        "prefill": _sheet(f"Prefill of {tokens}", step.prefill, "context_"),
        "decode": _sheet(f"Decode step after {tokens}", step.decode, "generation_"),
    }
    setting = f"{settings.gpus:,} × {pricer.system.name}, {step.precision.gemm}, {question.mode} mode"
    return Answer(step.model.name, setting, sheets, step.warnings)


def _sheet(title: str, breakdown: "Breakdown", prefix: str = "") -> Sheet:
    total_ms = breakdown.total.latency_ms
    lines = tuple(_line(position, priced, total_ms, prefix) for position, priced in enumerate(breakdown.operators))
    shares = breakdown.share_by_source(), breakdown.share_by_basis()
    return Sheet(title, lines, breakdown.total, *shares, breakdown.energy_is_complete)


def _line(position: int, priced: "PricedOperator", total_ms: float, prefix: str) -> Line:
    cost = priced.cost
    return Line(
        position=position,
        name=priced.name.removeprefix(prefix),
        what=priced.operator.describe(),
        count=priced.count,
        cost=cost,
        each_ms=cost.latency_ms / priced.count if priced.count else 0.0,
        share=cost.latency_ms / total_ms if total_ms else 0.0,
        math_ms=cost.sol.math_ms if cost.sol else 0.0,
        mem_ms=cost.sol.mem_ms if cost.sol else 0.0,
        moves_over="link" if priced.operator.op in _COMMUNICATION else "memory",
    )


class OperatorStudy:
    """`on_job_ended` may be called on any thread. Its owner then calls `collect` on its own."""

    def __init__(self, submit: Submit, on_job_ended: Callable[[], object]) -> None:
        self._submit, self._on_job_ended = submit, on_job_ended
        self._job: Future[Answer] | None = None
        self.question = example()
        self.answer: Answer | None = None
        self.problems: tuple[Problem, ...] = ()
        self.needs_pricing = True

    @property
    def busy(self) -> bool:
        return self._job is not None

    def change(self, **fields: Any) -> None:
        """Even to the same values, since a file that is opened again may have been edited."""
        self.question, self.needs_pricing = replace(self.question, **fields), True
        outdated, self._job = self._job, None
        if outdated is not None:
            outdated.cancel()

    def start(self) -> None:
        if self.needs_pricing:
            self.needs_pricing = False
            self._job = self._submit(price, self.question)
            self._job.add_done_callback(lambda _: self._on_job_ended())

    def collect(self) -> bool:
        """Take the outcome of the latest question, if it is in. A failure keeps the answer before it."""
        if self._job is None or not self._job.done():
            return False
        job, self._job = self._job, None
        try:
            self.answer, self.problems = job.result(), ()
        except InputError as error:
            self.problems = error.problems
        except Exception as error:  # such as a worker that died; the next question gets a new one
            self.problems = (Problem("", 0, "", f"pricing stopped with {error!r}"),)
        return True
