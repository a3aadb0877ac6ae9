"""The `Command` record, from which menus, shortcuts, the palette and tours are built."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """An action that the user can ask for.

    `shortcuts` are separated by "; ". `enabled` and `checked` are polled after each change of state. A command that
    the shell's `MENU_LAYOUT` does not place goes at the end of `menu`.
    """

    id: str
    title: str
    shortcuts: str
    run: Callable[[], object]
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None
    menu: str = "&View"
