"""Finding the entry and the field that a problem is about."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aisim_gui.spec.core.errors import Problem
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.workload.entries import Entry
from aisim_gui.viewmodel.workload.entry_cells import COLUMNS, path_in_column
from aisim_gui.viewmodel.workload.entry_form import paths_of
from aisim_gui.viewmodel.workload.fields import SHAPE


@dataclass(frozen=True)
class Mistake:
    """What is wrong with a field. `typed` is text that was refused, and so is not in the workload."""

    message: str
    typed: str | None = None


def is_about(problem: Problem, entry: Entry) -> bool:
    return bool(problem.file) and problem.file == entry.written.file and problem.line in _lines_of(entry.written)


def path_of(problem: Problem, entry: Entry) -> str:
    """Return the field that a problem names, or else the entry's id."""
    key = problem.key.rpartition(".")[2].removesuffix("_pa")
    return next((path for path in paths_of(entry) if path.rpartition(".")[2] == key), "id")


def mistake_in_column(mistakes: Mapping[str, Mistake], entry: Entry, column: str) -> Mistake | None:
    """Return the mistake to show on a cell. One in a field that has no cell goes on the entry's id."""
    columns = {path_in_column(entry, each): each for each in COLUMNS}
    for path, mistake in mistakes.items():
        if column == columns.get(path, columns.get(SHAPE, "id") if path.startswith("operator.") else "id"):
            return mistake
    return None


def _lines_of(value: object) -> Iterator[int]:
    if isinstance(value, Record):
        yield from (value.line, *value.key_lines.values())
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _lines_of(inner)
