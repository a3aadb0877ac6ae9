"""The schema of `study.json`, which describes the other members of a study's zip file.

These models are the file format. They are separate from the live classes, so that renaming a live field cannot change
what is stored. Only add fields here, and give each a default.
"""

from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from aisim_gui.spec.core.validation import FORMAT, Format, Spec
from aisim_gui.spec.quant import GemmQuant, KvQuant, MoeQuant
from aisim_gui.spec.step_settings import GraphSettings, Length, Mode, StepRequest, Ways
from aisim_gui.spec.tour import TourStep

MANIFEST = "study.json"
MAX_UNPACKED_BYTES = 2**30
MAX_MEMBERS = 10_000
# Prefixes the name of a bundled file, which the study refers to and does not store.
BUNDLED = "bundled:"
# The name of a file inside the zip file.
Member = str


class _Stored(Spec):
    model_config = ConfigDict(allow_inf_nan=False, from_attributes=True)


class StoredDesign(_Stored):
    """`file` is the design's file, stored with the files beside it. `content` is its text as edited."""

    file: Member
    content: Member
    gpus: int | None = None
    overrides: tuple[str, ...] = ()
    calibrations: tuple[Member, ...] = ()
    datasheet: bool = False
    engine: Literal["flows", "packets"] | None = None


class StoredStepSource(_Stored):
    """The paths in `request` are members."""

    request: StepRequest
    settings: GraphSettings
    on_own_system: bool


class StoredOperator(_Stored):
    name: str
    count: int
    sol_ms: float
    table_ms: float
    source: str
    runs: tuple[tuple[str, ...], ...]
    band: tuple[float, float] | None = None
    bound: str = ""
    silicon_ms: float | None = None


class StoredStep(_Stored):
    title: str
    priced_on: str
    operators: tuple[StoredOperator, ...]
    layers_run: int
    layers: int
    warnings: tuple[str, ...] = ()
    background: "Member | StoredWorkload | None" = None
    is_on_die: bool = False
    measured_on: str = ""


class StoredEdit(_Stored):
    action: Literal["add", "change", "remove", "set"]
    ids: tuple[str, ...] = ()
    keys: dict[str, Any] = Field(default_factory=dict)


class StoredWorkload(_Stored):
    """The file `workload`, the model step `step_source` or the packed profile `trace`, followed by the `edits`."""

    workload: Member | None = None
    step_source: StoredStepSource | None = None
    trace: Member | None = None
    closed_loop: bool = False
    edits: tuple[StoredEdit, ...] = ()
    step: StoredStep | None = None


class StoredRevision(StoredWorkload):
    design: StoredDesign


class StoredRun(_Stored):
    """Runs are exact and repeatable, so only the inputs and the makespan are stored."""

    name: str
    makespan_ns: float
    revision: StoredRevision


class StoredAxis(_Stored):
    """`figure` is the swept parameter, as TARGET:key."""

    figure: str
    values: tuple[str, ...]


class StoredPoint(_Stored):
    set: tuple[str, ...]
    makespan_ns: float | None = None
    mean_latency_ns: float | None = None
    energy_pj: float | None = None
    energy_is_partial: bool = False
    error: str | None = None


class StoredSweep(_Stored):
    """`build` is the fingerprint of the aisim that ran the sweep."""

    revision: StoredRevision
    axes: tuple[StoredAxis, ...]
    points: dict[int, StoredPoint]
    build: str = ""


class StoredCell(_Stored):
    makespan_ns: float = Field(ge=0)
    p99_ns: float = Field(ge=0)
    bound: str
    bound_by: str
    bound_kind: str
    lower_bound_ns: float = Field(ge=0)
    lower_bound_by: str
    engine: str = "flows"
    energy_pj: float | None = Field(None, ge=0)
    energy_is_partial: bool = False


class StoredCost(_Stored):
    links: int = Field(ge=0)
    wire_mm: float = Field(ge=0)
    ports: int = Field(ge=0)
    bisection_gbs: float | None = Field(ge=0)
    bisection_is_estimate: bool = False


class StoredFailure(_Stored):
    cause: str
    location: str = ""


class StoredTableRow(_Stored):
    """A design's cost, and its runs by the names of the workloads."""

    cost: StoredCost | StoredFailure | None = None
    runs: dict[str, StoredCell | StoredFailure] = Field(default_factory=dict)


class StoredTable(_Stored):
    """`build` is the fingerprint of the aisim that ran the table. `picked` names a design and a workload, or two."""

    build: str
    designs: dict[str, StoredTableRow] = Field(default_factory=dict)
    picked: tuple[tuple[str, str], ...] = ()


class StoredPricingInput(_Stored):
    kind: Literal["model", "operators"]
    path: Path


class StoredSystemTables(_Stored):
    system: Path
    tables: tuple[str, str] | None = None
    measurements: tuple[Path, ...] = ()


class StoredQuery(_Stored):
    """The choices in the Operators and Matrix panels. Its paths are members. The `systems` view is now the matrix."""

    system: Path
    subject: StoredPricingInput
    view: Literal["operators", "layers", "roofline", "measured", "memory", "scaling", "systems", "graph"] = "operators"
    design: str | None = None
    as_filed: bool = False
    system_files: tuple[Path, ...] = ()
    left_out: tuple[str, ...] = ()
    mode: Mode = "hybrid"
    tables: tuple[str, str] | None = None
    overrides: tuple[str, ...] = ()
    measurements: tuple[Path, ...] = ()
    other_tables: tuple[StoredSystemTables, ...] = ()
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


class StoredServing(_Stored):
    """The choices in the Serve and Search panels. `trace` is a member."""

    backend: str | None = None
    arrivals: Literal["concurrency", "rate", "trace"] = "concurrency"
    concurrency: Length = 32
    rate: float = 4.0
    trace: Path | None = None
    requests: Length | None = None
    osl: Length = 256
    range_ratio: float = Field(1.0, ge=0, le=1)
    max_ttft_ms: float | None = None
    max_tpot_ms: float | None = None
    replicas: Ways = 1
    disaggregated: bool = False
    prefill_tp: Ways | None = None
    prefill_dp: Ways = 1
    prefill_replicas: Ways = 1
    total_gpus: Ways = 8


class StoredViews(_Stored):
    panel: str = "timeline"
    focus: str = ""
    colouring: Literal["load", "latency", "energy", "difference"] = "load"
    shows_text: bool = False
    transaction: str | None = None
    place: str | None = None
    group: str | None = None
    several: tuple[str, tuple[str, ...]] | None = None
    window_ns: tuple[float, float] | None = None
    bookmarks_ns: tuple[float, ...] = ()
    pins: tuple[str, ...] = ()
    question: StoredQuery | None = None
    stage: Literal["prefill", "decode"] | None = None
    load_traffic: str = ""
    shows_times: bool = False
    times_design: str = ""
    times_bundled_die: str = ""
    serving: StoredServing | None = None


class StoredNote(_Stored):
    text: str
    design: str
    part: str | None = None
    workload: str | None = None
    time_ns: float | None = None


class StoredLastStudy(_Stored):
    """How the window last left a study. This is kept among the user's own state, and its paths are real ones."""

    path: Path
    stamp: str
    design_name: str
    workload_name: str
    views: StoredViews


class StoredStudy(_Stored):
    """`last_good` is present if the open design has a mistake. `sweep_axes` outlast a sweep that is out of date."""

    format: Format = FORMAT
    written_by: str = ""
    present: StoredRevision
    last_good: StoredDesign | None = None
    runs: tuple[StoredRun, ...] = ()
    baseline: str | None = None
    sweep: StoredSweep | None = None
    sweep_axes: tuple[StoredAxis, ...] = ()
    views: StoredViews = StoredViews()
    designs: dict[str, StoredDesign] = Field(default_factory=dict)
    workloads: dict[str, StoredWorkload] = Field(default_factory=dict)
    design_name: str = ""  # of `present`
    workload_name: str = ""
    notes: tuple[StoredNote, ...] = ()
    tour: tuple[TourStep, ...] = ()
    table: StoredTable | None = None
