"""Everything that a study file holds, as live objects."""

from dataclasses import dataclass, field

from aisim_gui.design.design import Design
from aisim_gui.design.revision import Revision
from aisim_gui.experiments.kept_run import KeptRun
from aisim_gui.experiments.sweeps.sweep import Axis, Sweep
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.study.named_inputs import NamedInputs
from aisim_gui.study.storage.saved_table import SavedTable
from aisim_gui.study.storage.views import Views


@dataclass(frozen=True)
class Contents:
    """`last_good` is the last design that could be built, if the present one cannot.

    `sweep_build` is the fingerprint of the aisim that ran the sweep.
    """

    present: Revision
    last_good: Design | None = None
    runs: list[KeptRun] = field(default_factory=list)
    baseline: KeptRun | None = None
    sweep: Sweep | None = None
    sweep_build: str = ""
    sweep_axes: tuple[Axis, ...] = ()
    views: Views = field(default_factory=Views)
    named: NamedInputs = field(default_factory=NamedInputs)
    table: SavedTable | None = None

    @property
    def designs_and_workloads(self) -> tuple[dict[str, Design], dict[str, Workload]]:
        """The named inputs, with the present pair among them."""
        named, design, workload = self.named, self.present.design, self.present.workload
        workloads = {name: draft.workload for name, draft in named.workloads.items()}
        return (
            {**named.designs, named.design_name or design.path.stem: design},
            {**workloads, named.workload_name or workload.name: workload},
        )

    @property
    def outdated_sweep_inputs(self) -> Revision | None:
        """The inputs of a sweep that aisim 0.1.0 saved although the design or the workload had changed since."""
        sweep = self.sweep
        if sweep is None or self.sweep_build or sweep.revision == self.present:
            return None
        return sweep.revision if sweep.revision.design.path == self.present.design.path else None
