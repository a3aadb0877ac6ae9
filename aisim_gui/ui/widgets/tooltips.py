"""A tooltip that wraps long lines."""

import textwrap
from functools import lru_cache

from aisim_gui.ui.widgets.basic import tooltip

_TIP_WIDTH_CHARACTERS = 90


def wrapped_tip(title: str, *lines: str) -> str:
    """A tooltip does not wrap by itself, and names, notes and paths can be wider than a screen."""
    parts = [part for text in (title, *lines) for part in _wrapped(text)]
    return tooltip(*parts) if parts else ""


@lru_cache(256)  # most lines are the glossary's, which each new run shows again
def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _TIP_WIDTH_CHARACTERS)
