"""The base class of a workspace's tabs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from aisim_gui.study.storage.views import Views
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.ui.widgets.theme import Theme

# How often a visible panel checks whether its input files have changed.
FILE_CHECK_MS = 500


class Panel(QWidget):
    """The interface between the shell and a panel. Only `set_theme` must be overridden.

    A panel with `commands` or a saved view needs `lazy=False` in the registry, since the shell asks only built panels.
    """

    commands_changed = Signal()  # the panel's own state has enabled, disabled or checked a command
    wants_chip_changed = Signal()

    @property
    def wants_chip(self) -> bool:
        """Whether the chip should show above the panel, even in a workspace that has no chip."""
        return False

    @property
    def busy(self) -> bool:
        """Whether the panel waits for work other than a job in one of the session's slots. Tours wait for it too."""
        return False

    def set_theme(self, theme: Theme) -> None:
        raise NotImplementedError

    def commands(self) -> Iterable[Command]:
        return ()

    def connect_actions(self, actions: Mapping[str, QAction]) -> None:
        """Connect the panel's buttons to the window's commands, which are keyed by id."""

    def open_file(self, kind: str, path: Path) -> None:
        """Show a file of a kind that the panel's `PanelSpec` lists."""

    def warm_up(self) -> None:
        """Build the parts that would otherwise wait until the panel is shown."""

    def start_unattended(self) -> None:
        """Start the work that would otherwise wait for a button, since the panel is being drawn into a file."""

    def save_view(self) -> dict[str, Any]:
        """Return the fields of `Views` that the panel stores in a study."""
        return {}

    def restore_view(self, views: Views) -> None:
        """Return to the state that `save_view` stored."""

    def reset_view(self) -> None:
        """Return to the state that a tour expects at its start."""
