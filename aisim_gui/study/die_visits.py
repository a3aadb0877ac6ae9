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
    path: Path  # the design's file, which finds the design after it has been renamed


class DieVisits:
    """A die joins the study beside the machine that it was opened from, so both keep their edits."""

    def __init__(self, document: Document, files: FileStore, inputs: StudyInputs) -> None:
        self._document, self._files, self._inputs = document, files, inputs
        self._outside: dict[Path, _Pair] = {}  # for each die's file, the pair that it was opened from
        self._inside: dict[Path, _Pair] = {}  # and the pair that was open when the user last left it

    @property
    def way_back(self) -> str | None:
        """The name of the design that the open die was opened from, if the study still has it."""
        pair = self._document.design and self._outside.get(self._document.design.path)
        return self._design_name(pair) if pair else None

    def open(self, gpu: str | None = None) -> None:
        """Open the die of a GPU, or of the first GPU that has one. Raises InputError."""
        self._inputs.open()  # this hands over any edit that is under way
        if (chip := self._document.chip) is None:
            return
        path = die_of_node(chip.topology, chip.path, gpu)
        self._outside[path] = self._open_pair()
        left, examples = self._inside.get(path, _Pair("", "", path)), workloads_for(path, is_system=False)
        design = self._design_name(left)
        if design and left.workload in self._inputs.workloads:
            self._inputs.open(design, left.workload)
            return
        # The machine's workload names nodes that the die lacks, so the die needs its own.
        workload = examples[0].path if examples else self._empty_workload(path.stem)
        if design:
            self._inputs.open(design)
        self._files.open([workload] if design else [path, workload], joins=True)

    def go_back(self) -> None:
        """Open the design and the workload that the open die was opened from. Raises InputError."""
        if (design := self.way_back) is None:
            raise InputError(Problem("", 0, "", "this design was not opened from a GPU; open another design by name"))
        here = self._open_pair()
        self._inside[here.path], workload = here, self._outside[here.path].workload
        self._inputs.open(design, workload if workload in self._inputs.workloads else None)

    def _open_pair(self) -> _Pair:
        name = self._inputs.design_name
        return _Pair(name, self._inputs.workload_name, self._inputs.designs[name].path)

    def _design_name(self, pair: _Pair) -> str | None:
        names = [name for name, design in self._inputs.designs.items() if design.path == pair.path]
        return pair.design if pair.design in names else next(iter(names), None)

    def _empty_workload(self, die: str) -> Path:
        return self._files.tracker.temporary_file(f"{die}_workload.yaml", b"transactions: []\n")
