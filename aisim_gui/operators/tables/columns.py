"""A table's columns as checked arrays. This is the one module that imports pyarrow."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.spec.files.documents import read_bytes
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES

MAX_ROWS = 2_000_000
_LARGEST = 1e15
_SHORTEST_MS = 1e-9
_TEXTS = (pa.string(), pa.large_string())


class Columns(ABC):
    """Each method raises InputError, naming the column and the row, for a value that cannot be used."""

    rows: int
    notes: tuple[str, ...] = ()  # on rows that were passed over
    _names: list[str]

    @abstractmethod
    def words(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        """The distinct values of a text column, and each row's index into them."""

    @abstractmethod
    def error(self, key: str, cause: str, row: int | None = None) -> InputError: ...

    @abstractmethod
    def _floats(self, name: str, whole: bool) -> NDArray[np.float64]:
        """NaN for an empty cell."""

    def has(self, name: str) -> bool:
        return name in self._names

    __contains__ = has

    def whole(self, name: str, least: int = 1, default: int | None = None) -> NDArray[np.int64]:
        """`default` stands for a missing column, and for its empty cells."""
        values = self._numbers(name, default, whole=True)
        valid = (values >= least) & (values <= _LARGEST) & (values == np.floor(values))
        self._check(name, values, valid, f"a whole number from {least} to {_LARGEST:g}")
        return values.astype(np.int64)

    def times(self, name: str, may_be_zero: bool = False) -> NDArray[np.float64]:
        """An overhead `may_be_zero`."""
        values, least = self._numbers(name, None), 0 if may_be_zero else _SHORTEST_MS
        expected = "a finite time, not negative" if may_be_zero else "a finite time above zero"
        self._check(name, values, (values >= least) & (values <= _LARGEST), expected)
        return values

    def amounts(self, name: str) -> NDArray[np.float64]:
        """Zero where none was measured."""
        values = self._numbers(name, 0)
        self._check(name, values, (values >= 0) & (values <= _LARGEST), "finite and not negative")
        return values

    def _numbers(self, name: str, default: int | None, whole: bool = False) -> NDArray[np.float64]:
        if default is not None and name not in self:
            return np.full(self.rows, float(default))
        values = self._floats(name, whole)
        return values if default is None else np.where(np.isnan(values), default, values)

    def _require(self, name: str) -> None:
        if self._names.count(name) != 1:
            cause = "is repeated" if name in self else "is missing"
            raise self.error(name, f"this column {cause}; the table has {quoted(', '.join(self._names))}")

    def _check(self, name: str, values: NDArray[np.float64], valid: NDArray[np.bool_], expected: str) -> None:
        if not valid.all():
            row = int(np.argmin(valid))
            found = "no value" if np.isnan(values[row]) else f"{values[row]:g}"
            raise self.error(name, f"must be {expected}, but row {row + 1} has {found}", row)


def columns_of(path: Path) -> Columns:
    if path.suffix.lower() in TABLE_SUFFIXES:
        from aisim_gui.operators.tables.csv_columns import CsvColumns

        return CsvColumns(path)
    return _ParquetColumns(path)


class _ParquetColumns(Columns):
    def __init__(self, path: Path) -> None:
        self._path = path
        content = read_bytes(path)
        if content.startswith(b"version https://git-lfs"):
            raise self.error("", "is a Git LFS pointer, not the table; run `git lfs pull`")
        try:
            self._file = pq.ParquetFile(pa.BufferReader(content))
            self._names = self._file.schema_arrow.names
            texts = [field.name for field in self._file.schema_arrow if field.type in _TEXTS]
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
            # A cast loads pyarrow.compute, which takes longer than reading the tables.
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            is_text = pa.types.is_dictionary(column.type) and column.type.value_type in _TEXTS
            fits = is_text if arrow_type == pa.string() else is_number
            values = (column if fits else column.cast(arrow_type)).combine_chunks()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise self.error(name, f"cannot be read as {expected}: {_first_line(error)}") from None
        if len(values) != self.rows:
            raise self.error(name, f"is damaged: it has {len(values):,} of the table's {self.rows:,} rows")
        return values


def _as_numpy(values: Any) -> NDArray[Any]:
    """`to_numpy` imports pandas wherever that is installed, which would double the time to an answer."""
    return np.asarray(values.to_numpy(zero_copy_only=False) if values.null_count else np.from_dlpack(values))


def _first_line(error: Exception) -> str:
    return "".join(filter(str.isprintable, str(error).partition("\n")[0][:200]))
