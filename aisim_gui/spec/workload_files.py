"""Workloads on disk: YAML (or JSON) and CSV, in and out."""

import csv
import io
import json
import re
from pathlib import Path
from typing import Any

from aisim_gui.spec.bundled import locate
from aisim_gui.spec.documents import Record, dump_yaml, read_bytes, read_document, write_text
from aisim_gui.spec.errors import InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.generators import Generator
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload import Entry, Workload, read_entries, read_workload

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_COLUMNS = ("id", "type", "src", "dst", "nbytes", "at_ns", "after", "src_pa", "dst_pa")
_ALL_COLUMNS = tuple(
    dict.fromkeys((*_COLUMNS, *Generator.model_fields, "node", "ranks", "algorithm", "channels", "root", "calibrated"))
)
# Passed over. Any other unknown column may be a misspelt one, whose figures must not be dropped unseen.
_REMARK_COLUMN = re.compile(r"(note|comment|remark|description)s?")
_NUMERIC_COLUMNS = frozenset(
    {
        "nbytes",
        "at_ns",
        "delay_ns",
        "packet_bytes",
        "measured_start_ns",
        "measured_end_ns",
        "gap_ns",
        "hot_share",
        "max_bytes",
        "count",
    }
)
_POINTS_FOR_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:(?:\.\d{3}){2,}(?![\d.])|\.\d{3},\d)")
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?![eE][+-]?\d)(\s*[^\d\s.,].*)?")
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
# A row that starts like this is a comment, or has been commented out. An id such as #1 is neither.
_COMMENT_START = re.compile(r"'*#(?!\d)")


def load_workload(path_or_name: str | Path) -> Workload:
    """Read a workload in YAML, JSON or CSV, or the bundled one of this name."""
    path = locate(path_or_name, "workload")
    if path.suffix.lower() in TABLE_SUFFIXES:
        problems = Problems()
        with problems.gathered():
            entries = read_entries(table_records(path, problems))
        problems.raise_if_any()
        return Workload(path.stem, entries)
    return read_workload(read_document(path))


def save_workload(workload: Workload, path: Path) -> None:
    """Write a table or JSON if the name ends that way, and otherwise YAML."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        write_text(path, _as_table(workload, path))
        return
    header = {"description": workload.description, "topology": workload.topology, "gpus": workload.gpus}
    data = {key: value for key, value in header.items() if value}
    whole = with_format(data | {"transactions": [entry_data(entry) for entry in workload.entries]})
    is_json = path.suffix.lower() == ".json"
    write_text(path, json.dumps(whole, indent=2, ensure_ascii=False) + "\n" if is_json else dump_yaml(whole))


def entry_data(entry: Entry) -> dict[str, Any]:
    """An entry as its author wrote it, units and all."""
    data: dict[str, Any] = _plain({"id": entry.id, "type": entry.spec.type} | entry.written | {"id": entry.id})
    return data


def text_cell(text: str) -> str:
    """Text for a CSV cell that a spreadsheet will show, and not run."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    if isinstance(value, str) and re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.[0-9]+)?", value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value


def _as_table(workload: Workload, path: Path) -> str:
    rows = []
    for entry in workload.entries:
        row = entry_data(entry)
        for key, value in row.items():
            if key == "after" and not any(re.search(r"[\s,;]", name) for name in entry.spec.after):
                row[key] = " ".join(entry.spec.after)
            elif (
                key == "ranks" and isinstance(value, str | list) and not re.search(r"[\s,;]", "".join(map(str, value)))
            ):
                row[key] = value if isinstance(value, str) else " ".join(map(str, value))
            elif key in ("after", "ranks") or isinstance(value, dict | list):
                cause = f"a CSV cell cannot hold the {key} of {quoted(entry.id)}; save as YAML instead"
                raise InputError(Problem(str(path), 0, "", cause))
        cells = {key: text_cell(str(value)) for key, value in row.items()}
        rows.append({key: f"'{cell}" if _COMMENT_START.match(cell) else cell for key, cell in cells.items()})
    text = io.StringIO()
    columns = [name for name in _ALL_COLUMNS if name in _COLUMNS[:7] or any(name in row for row in rows)]
    writer = csv.DictWriter(
        text, columns, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def table_records(path: Path, problems: Problems) -> list[Record]:
    """The rows of a CSV file. A cell that cannot be placed or is ambiguous goes to `problems`."""
    file, records = str(path), []
    content = read_bytes(path)
    try:
        lines = io.StringIO(content.decode("utf-8-sig"), newline="").readlines()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(Problem(file, line, "", "is not UTF-8 text; save it as 'CSV UTF-8'")) from None
    header_index, delimiter = _header(lines, file)
    # The added empty line is a row of its own, unless an open quote has swallowed it with the rest of the file.
    reader = csv.reader([*lines[header_index:], "\n"], delimiter=delimiter, skipinitialspace=True, strict=False)
    try:
        line, cells = header_index + 1, next(reader)
        header = [_column_name(cell) for cell in cells]
        _check_header(header, Record((), file, line))
        last_line = header_index + reader.line_num
        for cells in reader:
            line, last_line = last_line + 1, header_index + reader.line_num
            if _holds_an_entry(cells, header):
                records.append(_record(header, cells, delimiter, Record((), file, line), problems))
    except csv.Error as error:
        raise InputError(Problem(file, header_index + reader.line_num, "", f"not valid CSV: {error}")) from None
    if cells:
        raise InputError(Problem(file, line, "", 'a quote (") opens in this row and never closes'))
    return records


def _holds_an_entry(cells: list[str], header: list[str]) -> bool:
    if not any(map(str.strip, cells)) or list(map(_column_name, cells)) == header:
        return False
    is_comment = cells[0].startswith("#") and _COMMENT_START.match(cells[0])
    return not is_comment or bool(_REMARK_COLUMN.fullmatch(header[0]) and any(map(str.strip, cells[1:])))


def _header(lines: list[str], file: str) -> tuple[int, str]:
    """The first line that names two of our columns, and its delimiter. Lines above it are a title."""
    for index, line in enumerate(lines[:100]):
        for delimiter in ",;\t|":
            if len({_column_name(cell) for cell in line.split(delimiter)}.intersection(_COLUMNS)) >= 2:
                return index, delimiter
    if not any(map(str.strip, lines)):
        raise InputError(Problem(file, 1, "", "the file is empty"))
    raise InputError(Problem(file, 1, "", f"found no header row; the columns are {', '.join(_COLUMNS[:7])}"))


def _check_header(header: list[str], place: Record) -> None:
    problems = Problems()
    for position, name in enumerate(header):
        if not name or _REMARK_COLUMN.fullmatch(name):
            continue
        if name not in _ALL_COLUMNS:
            hint = suggestion(name, _ALL_COLUMNS)
            problems.add(place.error(name, f"unknown column (free text goes in one called note){hint}"))
        elif name in header[:position]:
            problems.add(place.error(name, "repeated column"))
    problems.raise_if_any()


def _record(header: list[str], cells: list[str], delimiter: str, record: Record, problems: Problems) -> Record:
    for position, padded in enumerate(cells):
        cell, key = padded.strip(), header[position] if position < len(header) else ""
        is_row_number = position == 0 and not key and cell.isdigit()  # as pandas and R write
        if not cell or is_row_number or (key and key not in _ALL_COLUMNS):
            continue
        if cell.startswith("'") and (_FORMULA_START.match(cell) or _COMMENT_START.match(cell)):
            cell = cell[1:]
        if not key:
            problems.add(record.error("", f"{quoted(cell)} is in column {position + 1}, which has no heading"))
        elif key in ("after", "ranks"):
            record[key] = [name for name in re.split(r"[\s,;]+", cell) if name]
        elif key in _NUMERIC_COLUMNS:
            try:
                record[key] = _with_decimal_point(cell, key, delimiter)
            except ValueError as error:
                problems.add(record.error(key, str(error)))
                record[key] = "1"  # so that the cell is not blamed a second time, as missing
        else:
            record[key] = cell.lower() if key == "type" else cell
    return record


def _with_decimal_point(cell: str, key: str, delimiter: str) -> str:
    """Spreadsheets that write 1,5 for a fraction separate cells with semicolons, and group thousands with points."""
    if _POINTS_FOR_THOUSANDS.match(cell):
        return cell.replace(".", "").replace(",", ".")
    if not (either_way := _THOUSANDS_OR_FRACTION.fullmatch(cell)):
        return cell.replace(",", ".") if cell.count(",") == 1 and "." not in cell else cell
    mark, unit = either_way.groups()
    thousands_mark, decimal_mark = ".," if delimiter == ";" else ",."
    counts_things = key in ("nbytes", "max_bytes", "count") and not unit
    if counts_things and mark == thousands_mark:
        return cell.replace(mark, "")  # a count has no fraction
    # Tabs are written in every locale, so between them 64.000 bytes may be 64 or 64000.
    if mark == decimal_mark and not (counts_things and delimiter not in ",;"):
        return cell.replace(",", ".")
    fraction = "1,5" if delimiter == ";" else "1.5"
    raise ValueError(f"{quoted(cell)} is ambiguous; write 1500 for thousands, or {fraction} for a fraction")
