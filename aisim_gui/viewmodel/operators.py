"""What the Operators panel asks, the job that answers it in the worker, and the last good answer."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from aisim_gui.design.open_system import OpenSystem
from aisim_gui.experiments.chart_data import Figure
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.quant import GemmQuant, KvQuant, MoeQuant
from aisim_gui.spec.quant_config import config_file, quant_file_beside
from aisim_gui.spec.step_settings import Mode, PricingSettings, StepRequest
from aisim_gui.spec.system import load_system, with_figures
from aisim_gui.viewmodel.input_stamps import Stamps, have_changed, stamps_of

if TYPE_CHECKING:
    from aisim_gui.experiments.operator_charts import Asking
    from aisim_gui.operators import Basis, Bound, Breakdown, Cost, Memory, ModelStep, PricedOperator, Pricer, Source

Submit = Callable[..., Future[Any]]
Stage = Literal["prefill", "decode"]
View = Literal["operators", "layers", "roofline", "measured", "memory", "scaling", "systems", "graph"]

_STAGES: tuple[Stage, ...] = ("prefill", "decode")
_NEEDS_A_MODEL = "This needs a model, and a list of operators is chosen."


@dataclass(frozen=True, slots=True)
class PricingInput:
    """What is priced: a model's config, or a list of operators."""

    kind: Literal["model", "operators"]
    path: Path


@dataclass(frozen=True, slots=True)
class OperatorQuery:
    """`tables` is a backend and its version. The fields from `batch` on are those of StepSettings."""

    system: Path
    subject: PricingInput
    view: View = "operators"
    mode: Mode = "hybrid"
    tables: tuple[str, str] | None = None
    overrides: tuple[str, ...] = ()
    measurements: tuple[Path, ...] = ()
    batch: int = 8
    isl: int = 2048
    prefix: int | None = None
    tp: int = 8
    pp: int = 1
    dp: int = 1
    moe_tp: int | None = None
    moe_ep: int | None = None
    quant: GemmQuant | None = None
    moe_quant: MoeQuant | None = None
    kv_quant: KvQuant | None = None

    @property
    def files(self) -> list[Path]:
        """Those that it names, with the one that may lie beside a model's config."""
        config = config_file(self.subject.path)
        return [self.system, config, quant_file_beside(config), *self.measurements]

    def request(self, **changes: Any) -> StepRequest:
        """Raises InputError."""
        if self.subject.kind != "model":
            raise InputError(Problem(str(self.subject.path), 0, "", _NEEDS_A_MODEL))
        return validate(StepRequest, self._written(StepRequest, changes | {"model": self.subject.path}))

    def pricing(self, **changes: Any) -> PricingSettings:
        return validate(PricingSettings, self._written(PricingSettings, changes))

    def _written(self, settings: type[Spec], changes: dict[str, Any]) -> Record:
        backend, version = self.tables or (None, None)
        given = asdict(self) | {"backend": backend, "backend_version": version} | changes
        return Record(
            (key, value) for key, value in given.items() if key in settings.model_fields and value is not None
        )


@dataclass(frozen=True, slots=True)
class OperatorRow:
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
    bound: "Bound | None"

    def share_of_time(self, part_ms: float) -> float:
        return part_ms / self.cost.latency_ms if part_ms else 0.0


@dataclass(frozen=True, slots=True)
class Sheet:
    """Operators in the order that they run, and what they add up to."""

    title: str
    lines: tuple[OperatorRow, ...]
    total: "Cost"
    share_by_source: "dict[Source, float]"
    share_by_basis: "dict[Basis, float]"
    energy_is_complete: bool

    def share_by_bound(self) -> "dict[Bound, float]":
        """Fractions of the total latency, the largest first."""
        shares: dict[Bound, float] = {}
        for line in self.lines:
            if line.bound:
                shares[line.bound] = shares.get(line.bound, 0.0) + line.share
        return dict(sorted(shares.items(), key=lambda item: -item[1]))


@dataclass(frozen=True, slots=True)
class Answer:
    """A list of operators has no stages, so its one sheet stands for both.

    `figures` are those of `view`, by operator if it shows one at a time. `versions` are the tables to choose among.
    `stamps` are of the files that were read.
    """

    subject: str
    setting: str
    sheets: dict[Stage, Sheet]
    warnings: tuple[str, ...] = ()
    view: View = "operators"
    figures: dict[Stage, dict[str, Figure]] = field(default_factory=dict)
    versions: tuple[tuple[str, str], ...] = ()
    stamps: Stamps = field(default_factory=dict, compare=False)


def example() -> OperatorQuery:
    return OperatorQuery(bundled("system")["h100_sxm"], PricingInput("model", bundled("model")["Llama-3.1-70B"]))


def price(question: OperatorQuery, open_system: OpenSystem | None = None) -> Answer:
    """Reads the files afresh, but takes `open_system` in place of its own file. Raises InputError."""
    # Imported here, so that the window starts without them.
    from aisim_gui.operators import Pricer, price_model
    from aisim_gui.operators.tables.catalog import backends_and_versions
    from aisim_gui.operators.tables.input_files import files_behind
    from aisim_gui.spec.files.documents import read_document
    from aisim_gui.spec.model_config import load_model
    from aisim_gui.spec.operators import read_operator_list

    @lru_cache
    def pricer_of(settings: PricingSettings) -> Pricer:
        is_open = open_system is not None and settings.system.absolute() == open_system.path
        system = open_system.read() if open_system and is_open else load_system(settings.system)
        return Pricer.of(settings, with_figures(system, settings.overrides))

    path, pricer = question.subject.path, pricer_of(question.pricing())
    stamps = stamps_of(files_behind(pricer.system, *question.tables or ()))
    setting = f"{'edited ' * bool(pricer.system.unedited)}{pricer.system.name}"
    if question.subject.kind == "operators":
        entries = read_operator_list(read_document(path))
        breakdown = pricer.price_all(entries)
        sheet = _sheet(counted(len(entries), "operator"), breakdown)
        answer = Answer(
            path.stem, f"{setting}, {question.mode} mode", dict.fromkeys(_STAGES, sheet), breakdown.warnings
        )

        def ask(stage: Stage, **changes: Any) -> "tuple[Breakdown, Memory | None]":
            return pricer_of(question.pricing(**changes)).price_all(entries) if changes else breakdown, None
    else:
        model = load_model(path)

        @lru_cache
        def step_of(**changes: Any) -> "ModelStep":
            return price_model(pricer_of(question.pricing(**changes)), model, question.request(**changes))

        def ask(stage: Stage, **changes: Any) -> "tuple[Breakdown, Memory | None]":
            return getattr(step_of(**changes), stage), step_of(**changes).memory

        answer = _model_answer(step_of(), setting, question.mode)
    figures = {stage: _figures(question, pricer, partial(ask, stage)) for stage in _STAGES}
    warnings = tuple(dict.fromkeys((*pricer.doubts, *answer.warnings)))
    versions = tuple(backends_and_versions(pricer.system))
    return replace(answer, warnings=warnings, view=question.view, figures=figures, versions=versions, stamps=stamps)


def _model_answer(step: "ModelStep", system: str, mode: Mode) -> Answer:
    settings = step.plan.settings
    tokens = f"{settings.batch:,} × {counted(settings.isl, 'token')}"
    sheets: dict[Stage, Sheet] = {
        "prefill": _sheet(f"Prefill of {tokens}", step.prefill, "context_"),
        "decode": _sheet(f"Decode step after {tokens}", step.decode, "generation_"),
    }
    setting = f"{settings.gpus:,} × {system}, {' and '.join(step.plan.weights.gemm_modes)}, {mode} mode"
    return Answer(step.plan.model.name, setting, sheets, step.warnings)


def _figures(question: OperatorQuery, pricer: "Pricer", ask: "Asking") -> dict[str, Figure]:
    from aisim_gui.experiments import operator_charts as figures

    breakdown, held = ask()
    match question.view:
        case "operators" | "graph":
            return {}
        case "measured":
            return figures.measured_around(pricer, breakdown)
        case "roofline":
            return {"": figures.roofline(pricer, breakdown)}
        case "systems":
            return {"": figures.systems(ask, bundled("system").values(), question.system)}
    if held is None:
        return {"": _NEEDS_A_MODEL}
    if question.view == "scaling":
        return {"": figures.scaling(ask, question.request())}
    return {"": figures.memory(held) if question.view == "memory" else figures.by_layer(breakdown)}


def _sheet(title: str, breakdown: "Breakdown", prefix: str = "") -> Sheet:
    total_ms = breakdown.total.latency_ms
    lines = tuple(_line(position, priced, total_ms, prefix) for position, priced in enumerate(breakdown.operators))
    shares = breakdown.share_by_source(), breakdown.share_by_basis()
    return Sheet(title, lines, breakdown.total, *shares, breakdown.energy_is_complete)


def _line(position: int, priced: "PricedOperator", total_ms: float, prefix: str) -> OperatorRow:
    cost = priced.cost
    return OperatorRow(
        position=position,
        name=priced.name.removeprefix(prefix),
        what=priced.operator.describe(),
        count=priced.count,
        cost=cost,
        each_ms=cost.latency_ms / priced.count if priced.count else 0.0,
        share=cost.latency_ms / total_ms if total_ms else 0.0,
        math_ms=cost.sol.math_ms if cost.sol else 0.0,
        mem_ms=cost.sol.mem_ms if cost.sol else 0.0,
        moves_over="link" if priced.operator.communicates else "memory",
        bound=priced.bound,
    )


class OperatorsModel:
    """`on_job_ended` may be called on any thread. Its owner then calls `collect` on its own."""

    def __init__(self, submit: Submit, on_job_ended: Callable[[], object]) -> None:
        self._submit, self._on_job_ended = submit, on_job_ended
        self._job: Future[Answer] | None = None
        self.question = example()
        self.answer: Answer | None = None
        self.problems: tuple[Problem, ...] = ()
        self.needs_pricing = True
        self._open_system: OpenSystem | None = None
        self._stamps: Stamps = {}

    @property
    def is_current(self) -> bool:
        """Whether the answer is that of the question, and of the files as they were last seen."""
        return not (self.needs_pricing or self.busy or self.problems)

    @property
    def open_system(self) -> OpenSystem | None:
        """The open chip's system, if the question is about that."""
        system = self._open_system
        return system if system and system.path == self.question.system.absolute() else None

    def follow(self, system: OpenSystem | None) -> bool:
        """Take note of the open chip's system. Returns whether that outdates the answer."""
        before, self._open_system = self.open_system, system
        if has_changed := self.open_system != before:
            self.change()
        return has_changed

    def check_files(self) -> bool:
        """Ask again if a file behind the answer has changed on disk, and return whether one has."""
        if has_changed := not self.needs_pricing and have_changed(self._stamps):
            self.change()
        return has_changed

    @property
    def busy(self) -> bool:
        return self._job is not None

    def change(self, **fields: Any) -> None:
        """Even to the same values, since a file that is opened again may have been edited."""
        if fields.get("system", self.question.system) != self.question.system:
            fields = {"tables": None, "measurements": ()} | fields  # those were another GPU's
        self.question, self.needs_pricing = replace(self.question, **fields), True
        outdated, self._job = self._job, None
        if outdated is not None:
            outdated.cancel()

    def start(self) -> None:
        if self.needs_pricing:
            self.needs_pricing = False
            self._stamps = stamps_of(self.question.files)
            self._job = self._submit(partial(price, open_system=self.open_system), self.question)
            self._job.add_done_callback(lambda _: self._on_job_ended())

    def collect(self) -> bool:
        """Take the outcome of the latest question, if it is in. A failure keeps the answer before it."""
        if self._job is None or not self._job.done():
            return False
        job, self._job = self._job, None
        try:
            self.answer, self.problems = job.result(), ()
            self._stamps = self.answer.stamps | self._stamps
        except InputError as error:
            self.problems = error.problems
            self._stamps = stamps_of(Path(problem.file) for problem in error.problems if problem.file) | self._stamps
        except Exception as error:  # such as a worker that died; the next question gets a new one
            self.problems = (Problem("", 0, "", f"pricing stopped with {error!r}"),)
        return True
