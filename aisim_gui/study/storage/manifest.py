"""`study.json`, which says what the other members of a study's zip file are. A text that names one is a `Member`."""

from pydantic import ConfigDict, Field

from aisim_gui.design.workload_source import Edit
from aisim_gui.experiments.sweeps.sweep import Axis, Point
from aisim_gui.llm.step_run import StepOperator
from aisim_gui.spec.core.validation import FORMAT, Format, Spec
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.study.storage.views import Views

MANIFEST = "study.json"
MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 10_000
# Before the name of a bundled file, in place of a member.
BUNDLED = "bundled:"
Member = str


class _Stored(Spec):
    model_config = ConfigDict(allow_inf_nan=False)


class StoredDesign(_Stored):
    """`file` is where it belongs, with what lies beside it. `content` is its text as edited."""

    file: Member
    content: Member
    gpus: int | None = None
    overrides: tuple[str, ...] = ()
    calibrations: tuple[Member, ...] = ()
    datasheet: bool = False


class StoredStepSource(_Stored):
    """The paths in `request` are members."""

    request: StepRequest
    settings: GraphSettings
    on_own_system: bool


class StoredStep(_Stored):
    title: str
    priced_on: str
    operators: tuple[StepOperator, ...]
    layers_run: int
    layers: int
    warnings: tuple[str, ...] = ()
    background: "Member | StoredWorkload | None" = None


class StoredWorkload(_Stored):
    """It is the file `workload`, or the step that `step_source` asks for, and then the `edits`."""

    workload: Member | None = None
    step_source: StoredStepSource | None = None
    closed_loop: bool = False
    edits: tuple[Edit, ...] = ()
    step: StoredStep | None = None


class StoredRevision(StoredWorkload):
    design: StoredDesign


class StoredRun(_Stored):
    """Runs are exact and repeatable, so its inputs stand for the rest of it."""

    name: str
    makespan_ns: float
    revision: StoredRevision


class StoredSweep(_Stored):
    """`build` is that of the aisim which ran it."""

    revision: StoredRevision
    axes: tuple[Axis, ...]
    points: dict[int, Point]
    build: str = ""


class StoredStudy(_Stored):
    """`last_good` is there if the present design has a mistake. `sweep_axes` stay when a sweep is out of date."""

    format: Format = FORMAT
    written_by: str = ""
    present: StoredRevision
    last_good: StoredDesign | None = None
    runs: tuple[StoredRun, ...] = ()
    baseline: str | None = None
    sweep: StoredSweep | None = None
    sweep_axes: tuple[Axis, ...] = ()
    views: Views = Views()
    designs: dict[str, StoredDesign] = Field(default_factory=dict)
    workloads: dict[str, StoredWorkload] = Field(default_factory=dict)
