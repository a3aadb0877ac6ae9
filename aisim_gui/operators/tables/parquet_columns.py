"""The reader for Parquet tables. This is the only module of the package that imports pyarrow."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from aisim_gui.operators.tables.columns import MAX_ROWS, TableColumns
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.files.documents import read_bytes

_TEXT_TYPES = (pa.string(), pa.large_string())


class ParquetColumns(TableColumns):
    def __init__(self, path: Path) -> None:
        self._path = path
        content = read_bytes(path)
        if content.startswith(b"version https://git-lfs"):
            raise self.error("", "is a Git LFS pointer, not the table; run `git lfs pull`")
        try:
            self._file = pq.ParquetFile(pa.BufferReader(content))
            self._names = self._file.schema_arrow.names
            texts = [field.name for field in self._file.schema_arrow if field.type in _TEXT_TYPES]
            self._file = pq.ParquetFile(pa.BufferReader(content), metadata=self._file.metadata, read_dictionary=texts)
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self.error("", f"is not a readable Parquet table: {_first_line(error)}") from None
        self.rows = self._file.metadata.num_rows
        if self.rows > MAX_ROWS:
            raise self.error("", f"has {self.rows:,} rows, past the limit of {MAX_ROWS:,}")

    def words(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        encoded = self._read(name, pa.string(), "text")
        if encoded.null_count or not pa.types.is_dictionary(encoded.type):
            encoded = encoded.cast(pa.string()).fill_null("").dictionary_encode()
        return encoded.dictionary.to_pylist(), _as_numpy(encoded.indices).astype(np.int64)

    def error(self, key: str, cause: str, row: int | None = None) -> InputError:
        return InputError(Problem(str(self._path), 0, key, cause))

    def _floats(self, name: str, whole: bool) -> NDArray[np.float64]:
        return _as_numpy(self._read(name, pa.float64(), "numbers")).astype(np.float64)

    def _read(self, name: str, arrow_type: Any, expected: str) -> Any:
        self._require(name)
        try:
            column = self._file.read([name]).column(0)
            column.validate(full=True)
            # Avoid a cast where possible: it imports pyarrow.compute, which takes longer than reading the tables.
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            is_text = pa.types.is_dictionary(column.type) and column.type.value_type in _TEXT_TYPES
            fits = is_text if arrow_type == pa.string() else is_number
            values = (column if fits else column.cast(arrow_type)).combine_chunks()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self.error(name, f"cannot be read as {expected}: {_first_line(error)}") from None
        if len(values) != self.rows:
            raise self.error(name, f"is damaged: it has {len(values):,} of the table's {self.rows:,} rows")
        return values


def _as_numpy(values: Any) -> NDArray[Any]:
    """Convert an Arrow array.

    `to_numpy` is avoided because it imports pandas, if installed, and doubles the run time.
    """
    return np.asarray(values.to_numpy(zero_copy_only=False) if values.null_count else np.from_dlpack(values))


def _first_line(error: Exception) -> str:
    return "".join(filter(str.isprintable, str(error).partition("\n")[0][:200]))
