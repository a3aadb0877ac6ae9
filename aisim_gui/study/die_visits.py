"""Opening a GPU's die as another design of the study, and going back."""

from pathlib import Path
from typing import NamedTuple

from aisim_gui.design.dies import die_of_node
from aisim_gui.design.library import workloads_for
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.files.store import FileStore
from aisim_gui.study.inputs import StudyInputs


class _Pair(NamedTuple):
    design: str
    workload: str


class DieVisits:
    """A die joins the study beside the machine that it was opened from, so both keep their edits.

    The two share no node names, so each also keeps its own workload. A design is known by its file, which outlasts a
    new name.
    """

    def __init__(self, document: Document, files: FileStore, inputs: StudyInputs) -> None:
        self._document, self._files, self._inputs = document, files, inputs
        self._machine_of: dict[Path, Path] = {}  # for each die, the machine that it was last opened from
        self._last_open: dict[Path, _Pair] = {}
        inputs.changed.connect(self._remember_open_pair)
        inputs.workload_for = self._workload_for

    @property
    def way_back(self) -> str | None:
        """The name of the design that the open die was opened from, if the study still has it."""
        machine = self._machine_of.get(design.path) if (design := self._document.design) else None
        return self._design_name(machine) if machine else None

    def open(self, gpu: str | None = None) -> None:
        """Open the die of a GPU, or of the first GPU that has one. Raises InputError."""
        self._inputs.open()  # this hands over any edit that is under way
        if (chip := self._document.chip) is None:
            return
        die, machine = die_of_node(chip.topology, chip.path, gpu), self._inputs.designs[self._inputs.design_name].path
        self._machine_of[die] = machine
        if design := self._design_name(die):
            has_workload = self._workload_for(design) is not None
            self._inputs.open(design)
            if has_workload:
                return
        examples = workloads_for(die, is_system=False)
        workload = examples[0].path if examples else self._empty_workload(die.stem)
        self._files.open([workload] if design else [die, workload], joins=True)

    def go_back(self) -> None:
        """Open the design that the open die was opened from. Raises InputError."""
        if (design := self.way_back) is None:
            raise InputError(Problem("", 0, "", "this design was not opened as a die; open another design by name"))
        self._inputs.open(design)

    def _remember_open_pair(self) -> None:
        if design := self._document.design:
            self._last_open[design.path] = _Pair(self._inputs.design_name, self._inputs.workload_name)

    def _workload_for(self, design: str) -> str | None:
        """Return the workload that a design last ran, if opening the design enters or leaves a die."""
        here, there = (self._inputs.designs[name].path for name in (self._inputs.design_name, design))
        crosses = self._machine_of.get(here) == there or self._machine_of.get(there) == here
        pair = self._last_open.get(there) if crosses else None
        return pair.workload if pair and pair.workload in self._inputs.workloads else None

    def _design_name(self, path: Path) -> str | None:
        names, last = (
            [name for name, each in self._inputs.designs.items() if each.path == path],
            self._last_open.get(path),
        )
        return last.design if last and last.design in names else next(iter(names), None)

    def _empty_workload(self, die: str) -> Path:
        return self._files.tracker.temporary_file(f"{die}_workload.yaml", b"transactions: []\n")
