"""Pinning notes to the parts of a design, and to times in a run."""

import math
from dataclasses import replace

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.study.document.document import Document
from aisim_gui.study.named_inputs import Note

MAX_NOTE_LENGTH = 500


class Notes:
    """Each change is one undo step. Only a study can store notes, so the first one gives the open files their names."""

    def __init__(self, document: Document) -> None:
        self._document = document

    @property
    def all(self) -> tuple[Note, ...]:
        return self._document.named.notes

    @property
    def shown(self) -> tuple[Note, ...]:
        """The notes on the open design's parts, and on the open run's times."""
        named = self._document.named
        return named.notes_on(named.design_name, named.workload_name)

    def add(self, text: str, at: str | float) -> None:
        """Pin a note to the node, link or group that `at` names, or to a time in ns. Raises InputError."""
        named, chip = self._document.listed, self._document.chip
        if not isinstance(at, str):
            if not (math.isfinite(at) and at >= 0):
                raise InputError(Problem("", 0, "", "a note's time must be 0 ns or later"))
            note = Note(_checked(text), named.design_name, workload=named.workload_name, time_ns=float(at))
        elif chip and (at in chip.place_names or at in chip.floorplan.group_named):
            note = Note(_checked(text), named.design_name, part=at)
        else:
            cause = f"no node, link or group is called {quoted(at)}" + suggestion(at, chip.fabric.names if chip else ())
            raise InputError(Problem("", 0, "", cause))
        self._document.set_named(replace(named, notes=(*named.notes, note)))

    def change(self, position: int, text: str) -> None:
        notes = list(self.all)
        notes[position] = replace(notes[position], text=_checked(text))
        self._document.set_named(replace(self._document.named, notes=tuple(notes)))

    def remove(self, position: int) -> None:
        notes = self.all[:position] + self.all[position + 1 :]
        self._document.set_named(replace(self._document.named, notes=notes))


def _checked(text: str) -> str:
    text = " ".join(text.encode(errors="replace").decode().split())
    if not text or len(text) > MAX_NOTE_LENGTH:
        raise InputError(Problem("", 0, "", f"a note needs 1 to {MAX_NOTE_LENGTH} characters"))
    return text
