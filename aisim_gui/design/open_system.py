"""The open system with its unsaved edits, in a form that a pricing job can take."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from aisim_gui.design.chip import Chip
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.system import System, load_system, read_system, system_overrides_in, with_system_overrides


@dataclass(frozen=True, slots=True)
class OpenSystem:
    """`document` includes unsaved edits of the text, and `overrides` are the `--set` changes on top of it."""

    path: Path
    document: Record
    overrides: tuple[str, ...]

    @classmethod
    def of(cls, chip: Chip | None) -> Self | None:
        if chip is None or chip.system is None:
            return None
        return cls(chip.path.absolute(), chip.system, system_overrides_in(chip.options.overrides))

    def read(self) -> System:
        """Read the system, treating unsaved edits as changes to the saved file. Raises InputError."""
        system = read_system(self.document)
        with suppress(InputError):  # the saved file may be gone, or have the mistake that was just mended
            if (saved := load_system(self.path)).written != system.written:
                system = replace(system, unedited=saved)
        return with_system_overrides(system, self.overrides)
