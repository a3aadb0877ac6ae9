"""Telling which parts of the open work are not saved."""

from aisim_gui.design.design import Design
from aisim_gui.experiments.kept_run import AS_OPENED, KeptRun
from aisim_gui.study.document.document import Document
from aisim_gui.study.document.opening import Loaded
from aisim_gui.study.named_inputs import NamedInputs
from aisim_gui.study.runs.store import RunStore


class Unsaved:
    """Compares the open work with its state when it was last opened or saved.

    `saved_design` may have gone to its own file, to a copy or to a study. Work that `is_recovered` is in no file yet.
    """

    def __init__(self, document: Document, results: RunStore) -> None:
        self.saved_design: Design | None = None
        self.is_recovered = False
        self._document, self._results = document, results
        self._is_study = False
        self._saved_runs: list[KeptRun] = []
        self._saved_sweep: object = None
        self._saved_named = NamedInputs().contents

    @property
    def design(self) -> bool:
        now, saved = self._document.design, self.saved_design
        if now is None or saved is None or self._document.named:
            return False
        # A system's size, calibrations and the engine switch are not in the design's file, but a study stores them.
        keys = ("overrides", "assume", *(("gpus", "calibrations", "engine") if self._is_study else ()))
        return now.content != saved.content or any(
            getattr(now.options, key) != getattr(saved.options, key) for key in keys
        )

    @property
    def workload(self) -> bool:
        return self._document.draft.unsaved and not self._document.named

    @property
    def named(self) -> bool:
        """Whether named designs and workloads, or their notes, are unsaved. It stands for `design` and `workload`."""
        return self._document.named.contents != self._saved_named

    @property
    def runs(self) -> bool:
        """Whether the runs that the user kept are unsaved."""
        lists = self._results.kept.runs, self._saved_runs
        runs, saved = ([run for run in each if run.name != AS_OPENED] for each in lists)
        return runs != saved if self._is_study else any(run not in saved for run in runs)

    @property
    def sweep(self) -> bool:
        as_saved = self._results.sweeps.as_saved_for(self._document.revision)[0]
        is_only_run_again = as_saved is not None and as_saved.done == as_saved.size
        return not is_only_run_again and self._sweep_state() not in (None, self._saved_sweep)

    @property
    def anything(self) -> bool:
        return self.is_recovered or self.design or self.workload or self.named or self.runs or self.sweep

    def state(self) -> object:
        """Return a value that changes whenever the contents of a study would."""
        return (
            self._document.revision,
            self._document.named.contents,
            list(self._results.kept.runs),
            self._sweep_state(),
        )

    def _sweep_state(self) -> object:
        """Return a value that changes whenever the sweep gains points, or None if it has none."""
        sweep = self._results.sweep
        return (sweep, sweep.done) if sweep and sweep.done else None

    def is_replaced_by(self, loaded: Loaded) -> bool:
        """Whether these files would replace unsaved work. Only a study replaces the kept runs."""
        return not loaded.joins and bool(
            (loaded.draft and (self.workload or self.is_recovered or self.sweep))
            or (loaded.is_other_chip and (self.design or self.named or self.is_recovered or self.sweep))
            or (loaded.study and self.runs)
        )

    def note_opened(self, loaded: Loaded, is_recovered: bool) -> None:
        study = loaded.study
        if loaded.chip and loaded.is_other_chip and not loaded.joins:
            self.saved_design = study.present.design if study else loaded.chip.design
            self.is_recovered, self._is_study = is_recovered, study is not None and not is_recovered
        if study:
            self._saved_runs = list(study.runs)
            self._saved_sweep = study.sweep and (study.sweep, study.sweep.done)

    def note_named_saved(self) -> None:
        self._saved_named = self._document.named.contents

    def note_design_saved(self, design: Design | None) -> None:
        self.saved_design = design

    def note_study_saved(self) -> None:
        self.saved_design, self.is_recovered, self._is_study = self._document.design, False, True
        self.note_results_saved()

    def note_results_saved(self) -> None:
        """Treat the kept runs and the sweep as saved, because they are in a study or the user has discarded them."""
        self._saved_runs, self._saved_sweep = list(self._results.kept.runs), self._sweep_state()
        self.note_named_saved()
