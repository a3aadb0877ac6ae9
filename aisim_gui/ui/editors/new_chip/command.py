"""The New chip command. It imports and builds its dialog on first use, so that the window starts without it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from aisim_gui.study.inputs import StudyInputs
from aisim_gui.study.jobs import Jobs
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.theme import Theme

if TYPE_CHECKING:
    from aisim_gui.ui.editors.new_chip.dialog import NewChipDialog


class NewChip:
    """`on_created` is called once the new design is open."""

    def __init__(
        self,
        parent: QWidget,
        jobs: Jobs,
        inputs: StudyInputs,
        theme: Callable[[], Theme],
        on_created: Callable[[], object],
    ) -> None:
        self._parent, self._jobs, self._inputs, self._theme, self._on_created = parent, jobs, inputs, theme, on_created
        self.dialog: NewChipDialog | None = None

    def commands(self) -> Iterator[Command]:
        yield Command("new-chip", "New chip…", "Ctrl+N", self._open_dialog)

    def _open_dialog(self) -> None:
        if self.dialog is None:
            from aisim_gui.ui.editors.new_chip.dialog import NewChipDialog
            from aisim_gui.viewmodel.new_chip import NewChipModel

            self.dialog = NewChipDialog(self._parent, NewChipModel(self._jobs, self._inputs), self._theme())
            self.dialog.accepted.connect(self._on_created)
        self.dialog.start(self._theme())
