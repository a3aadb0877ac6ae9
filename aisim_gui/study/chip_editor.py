"""Editing the structure of the open chip: adding, removing, moving, copying and renaming its parts."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from aisim_gui.design.chip import Chip
from aisim_gui.design.design import Design
from aisim_gui.events import Event
from aisim_gui.spec.core.errors import Problem
from aisim_gui.study.document.document import Document
from aisim_gui.study.document.opening import Loaded, read_again
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.workers.latest_job import Refused
from aisim_gui.workers.runner import Job
from aisim_gui.workers.worker_process import cached

if TYPE_CHECKING:
    from aisim_gui.design.edits.operations import Edit

_Reshaped = tuple[Loaded, tuple[str, ...]]


@dataclass(frozen=True)
class _Request:
    edit: "Edit"
    in_place: bool
    refused: Refused | None


class ChipEditor:
    """Applies edits in a worker, one at a time and in order. Each is one undo step.

    `made` names the parts that the last edit made, which are then selected. `finished` fires after each edit, whether
    it was made or refused.
    """

    def __init__(
        self, jobs: Jobs, document: Document, runs: RunController, inputs: StudyInputs, selection: Selection
    ) -> None:
        self.made: tuple[str, ...] = ()
        self.finished = Event()
        self._jobs, self._document, self._runs, self._inputs, self._selection = jobs, document, runs, inputs, selection
        self._waiting: deque[_Request] = deque()
        self._job: Job[_Reshaped] | None = None

    def apply(self, edit: "Edit", in_place: bool = False, refused: Refused | None = None) -> None:
        """Make an edit. With `in_place`, every other part stays where it is drawn. `refused` receives any problems."""
        if self._job is not None and self._job is self._jobs.current:
            self._waiting.append(_Request(edit, in_place, refused))
            return
        self._waiting.clear()  # an undo or another file has overtaken them
        self._document.finish_changes()
        self._start(_Request(edit, in_place, refused))

    def apply_to_copy(self, edit: "Edit", refused: Refused | None = None) -> None:
        """Convert the open chip, and make an edit in place in the copy."""
        self.convert()
        self.apply(edit, in_place=True, refused=refused)

    def convert(self, name: str | None = None) -> None:
        """Add a copy of the open chip in aisim's flat format to the study, and open it. The original stays."""
        from aisim_gui.design.editing import converted_text

        document = self._document
        if document.chip:
            text, name = converted_text(document.chip), name or f"{self._inputs.design_name} edited"
            document.set_named(document.listed, is_edit=False)  # otherwise the copy would replace a bundled example
            self._inputs.new_design(name, text)

    def _start(self, request: _Request) -> None:
        document, self.made = self._document, ()
        if document.design:
            arguments = document.design, request.edit, request.in_place, document.closed_loop
            self._job = self._jobs.runner.submit(_read_reshaped, *arguments)
            document.follow_edit(self._job, self._take, partial(self._refuse, request))

    def _take(self, reshaped: _Reshaped) -> None:
        (loaded, self.made), self._job = reshaped, None
        self._document.take_edit(loaded)
        if self.made and self._runs.chip:
            self._selection.select_parts(self._runs.chip, self.made)
        self.finished.announce()
        if self._waiting:
            self._start(self._waiting.popleft())

    def _refuse(self, request: _Request, problems: Sequence[Problem]) -> None:
        document, self._job = self._document, None
        self._waiting.clear()
        if document.chip and document.chip.design != document.design:  # the edit took the place of a build
            document.needs_run.announce()
        (request.refused or self._jobs.report)(problems)
        self.finished.announce()


def _read_reshaped(design: Design, edit: "Edit", in_place: bool, closed_loop: bool) -> _Reshaped:
    from aisim_gui.design.editing import reshaped

    design, made = reshaped(design, edit, in_place, cached(Chip))
    return read_again(design, None, True, closed_loop), made
