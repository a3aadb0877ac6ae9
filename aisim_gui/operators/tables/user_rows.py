"""Checks on a user's file of measurements: which table it belongs to, and whether its slices are valid."""

from pathlib import Path

from aisim_gui.operators.tables.columns import TableColumns
from aisim_gui.operators.tables.layouts import LAYOUTS, ONE_PER_HEAD, TABLES, Layout
from aisim_gui.operators.tables.slices import load_table
from aisim_gui.operators.tables.table_files import columns_of
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.operators import OPERATORS


def table_of(path: Path) -> str:
    """Identify the table that a file belongs to, and validate its slices. Raises InputError.

    The columns decide. If two tables have the same columns, the file's name decides, or else its `step` column.
    """
    columns = columns_of(path)
    fitting = [
        name
        for name, layout in TABLES.items()
        if layout.key_columns and all(key in columns for key in layout.key_columns)
    ]
    named = [
        name for name, layout in TABLES.items() if name in path.stem and (name in fitting or not layout.key_columns)
    ]
    if not (named or fitting):
        cause = "its columns match no known table; a GEMM table has gemm_dtype, m, n, k and latency (see the manual)"
        raise columns.error("", cause)
    table = max(named, key=len) if named else fitting[0]
    if not named and "context" in table and columns.whole("step", least=0, default=0).any():
        table = table.replace("context", "generation")
    for op, layouts in LAYOUTS.items():
        for layout in layouts:
            if layout.table == table and op in OPERATORS:
                _check_slices(op, layout, path, columns)
    return table


def notes_on(path: Path) -> tuple[str, ...]:
    """Return warnings about the rows of a file that were skipped."""
    return columns_of(path).notes


def _check_slices(op: str, layout: Layout, path: Path, columns: TableColumns) -> None:
    """Check that each slice describes a valid operator. A misspelt mode would make a slice that is never used."""
    for key, grid in load_table(layout, path).items():
        fields = dict(zip((*layout.slice_fields, *layout.axes), (*key, *grid.axes[:, -1].tolist()), strict=True))
        if fields.get("kv_heads") == ONE_PER_HEAD:
            fields["kv_heads"] = fields["heads"]
        try:
            validate(OPERATORS[op], Record(fields))
        except InputError as error:
            field, cause, row = error.problems[0].key, error.problems[0].cause, None
            if field in layout.words:
                texts, codes = layout.words[field](columns)
                row = codes.tolist().index(texts.index(str(fields[field])))
            raise columns.error(field, cause, row) from None
