"""A tooltip that wraps long lines."""

import textwrap

from aisim_gui.ui.widgets.basic import tooltip

_TIP_WIDTH_CHARACTERS = 90


def wrapped_tip(title: str, *lines: str) -> str:
    """A tooltip does not wrap by itself, and names, notes and paths can be wider than a screen."""
    parts = [part for text in (title, *lines) for part in textwrap.wrap(text, _TIP_WIDTH_CHARACTERS)]
    return tooltip(*parts) if parts else ""
