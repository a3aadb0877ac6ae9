"""The systems that a model can be priced on: the bundled ones, the user's files, and the study's designs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

from aisim_gui.design.design import Design
from aisim_gui.design.loading import identify
from aisim_gui.design.open_system import OpenSystem
from aisim_gui.events import Event
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.names import distinct_name, distinct_names
from aisim_gui.spec.system import system_overrides_in
from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.runs.controller import RunController

# A larger design is a topology, which would be slow to parse here.
_MAX_SYSTEM_BYTES = 2**16


@dataclass(frozen=True)
class SystemChoice:
    """A system file, or with `design` and `edited` one of the study's designs."""

    name: str
    path: Path
    origin: Literal["bundled", "your file", "design in this study"]
    design: str | None = None
    edited: OpenSystem | None = None


class StudySystems:
    """`changed` fires when a design may have changed."""

    def __init__(self, inputs: StudyInputs, runs: RunController) -> None:
        self.changed = Event()
        self._inputs, self._runs = inputs, runs
        for event in (inputs.changed, runs.chip_changed):
            event.connect(self.changed.announce)

    @property
    def open(self) -> OpenSystem | None:
        """The open chip's system, as it was when it last had no mistake."""
        return OpenSystem.of(self._runs.chip)

    def named(self, name: str) -> OpenSystem | None:
        """Return a design's system, or None if the study has no such system."""
        if (design := self._inputs.designs.get(name)) is None:
            return None
        if name == self._inputs.design_name and (system := self.open) and system.path == design.path.absolute():
            return system
        document = _system_in(design.path, design.content) if len(design.content) <= _MAX_SYSTEM_BYTES else None
        overrides = system_overrides_in(design.options.overrides)
        return None if document is None else OpenSystem(design.path.absolute(), document, overrides)

    def is_open_with_edits(self, path: Path) -> bool:
        design = self._inputs.designs.get(self._inputs.design_name)
        return design is not None and design.path.absolute() == path and _is_edited(design)

    def choices(self, files: Iterable[Path]) -> list[SystemChoice]:
        """List the bundled systems, then `files`, then the designs. A design that equals its file is not repeated."""
        systems = {name: system for name in self._inputs.designs if (system := self.named(name))}
        designs = self._inputs.designs
        plain = {name for name, each in systems.items() if name == each.path.stem and not _is_edited(designs[name])}
        shipped = list(bundled("system").values())
        own = (*(path.absolute() for path in files), *(each.path for name, each in systems.items() if name in plain))
        paths = list(dict.fromkeys((*shipped, *own)))
        choices = [
            SystemChoice(name, path, "bundled" if path in shipped else "your file")
            for name, path in zip(distinct_names(paths), paths, strict=True)
        ]
        for name, system in systems.items():
            if name not in plain:
                label = distinct_name(name, "edited", (each.name for each in choices))
                choices.append(SystemChoice(label, system.path, "design in this study", name, system))
        return choices


@lru_cache(64)
def _system_in(path: Path, content: bytes) -> Record | None:
    with suppress(InputError):
        if b"mem_bw" in content and (found := identify(path, chip=True, content=content)).kind == "system":
            return found.document
    return None


def _is_edited(design: Design) -> bool:
    try:
        return bool(system_overrides_in(design.options.overrides)) or read_bytes(design.path) != design.content
    except InputError:
        return True
