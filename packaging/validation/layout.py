"""Markdown tables and PNG charts for the validation page."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def markdown_table(*rows: Sequence[object]) -> str:
    """Format rows as a table whose heading is the first row."""
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join((lines[0], "|" + "---|" * len(rows[0]), *lines[1:]))


@contextmanager
def chart(path: Path, size: tuple[int, int]) -> Iterator[Any]:
    """Yield a pyqtgraph layout to add plots to, and save it when the block ends."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    import pyqtgraph as pg

    application = pg.mkQApp()
    view = pg.GraphicsLayoutWidget(size=size)
    view.setBackground("w")
    yield view
    view.show()
    application.processEvents()
    path.parent.mkdir(parents=True, exist_ok=True)
    saved = view.grab().save(str(path))
    view.close()
    if not saved:
        raise OSError(f"{path} cannot be written")


def label_axes(plot: Any, bottom: str, left: str) -> None:
    plot.hideButtons()
    for side, label in (("bottom", bottom), ("left", left)):
        axis = plot.getAxis(side)
        axis.enableAutoSIPrefix(False)
        axis.setPen("#888")
        axis.setTextPen("#222")
        axis.setLabel(label)
