"""`study.json`, which says what the other members of a study's zip file are. A text that names one is a `Member`."""

from pydantic import ConfigDict

from aisim_gui.spec.validation import FORMAT, Format, Spec
from aisim_gui.study.step_run import StepOperator
from aisim_gui.study.sweep import Axis, Point
from aisim_gui.study.views import Views

MANIFEST = "study.json"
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


class StoredStep(_Stored):
    title: str
    priced_on: str
    operators: tuple[StepOperator, ...]
    layers_run: int
    layers: int
    warnings: tuple[str, ...] = ()
    background: Member | None = None


class StoredRevision(_Stored):
    design: StoredDesign
    workload: Member
    step: StoredStep | None = None


class StoredRun(_Stored):
    """Runs are exact and repeatable, so its inputs stand for the rest of it."""

    name: str
    makespan_ns: float
    revision: StoredRevision


class StoredSweep(_Stored):
    revision: StoredRevision
    axes: tuple[Axis, ...]
    points: dict[int, Point]


class StoredStudy(_Stored):
    """`last_good` is there if the present design has a mistake."""

    format: Format = FORMAT
    written_by: str = ""
    present: StoredRevision
    last_good: StoredDesign | None = None
    runs: tuple[StoredRun, ...] = ()
    baseline: str | None = None
    sweep: StoredSweep | None = None
    views: Views = Views()
