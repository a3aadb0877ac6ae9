"""Opening a file of measurements with the reader for its format, CSV or Parquet."""

from pathlib import Path

from aisim_gui.operators.tables.columns import TableColumns
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES


def columns_of(path: Path) -> TableColumns:
    """Open a table, choosing the reader by the file's suffix. Raises InputError."""
    # Only the reader that is needed is imported, because pyarrow is slow to import.
    if path.suffix.lower() in TABLE_SUFFIXES:
        from aisim_gui.operators.tables.csv_columns import CsvColumns

        return CsvColumns(path)
    from aisim_gui.operators.tables.parquet_columns import ParquetColumns

    return ParquetColumns(path)
