"""Workloads on disk: YAML (or JSON) and CSV, in and out."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from aisim_gui.spec.bundled import locate
from aisim_gui.spec.documents import dump_yaml, parse_document, read_bytes
from aisim_gui.spec.entries import Entry
from aisim_gui.spec.errors import InputError, Problem, Problems, quoted
from aisim_gui.spec.record import Record
from aisim_gui.spec.topology import with_format
from aisim_gui.spec.workload import Workload, read_workload
from aisim_gui.spec.workload_csv import ALL_COLUMNS, COMMENT_START, FORMULA_START, USUAL_COLUMNS, read_table
from aisim_gui.spec.writing import write_text
from aisim_gui.spec.yaml_edits import NotInPlaceError, YamlText

_MOST_KEPT_BYTES = 2**20
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_BARE_NUMBER = re.compile(r"(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def load_workload(
    path_or_name: str | Path,
    problems: Problems | None = None,
    progress: Callable[[float], None] | None = None,
    content: bytes | None = None,
) -> Workload:
    """Read a workload in YAML, JSON or CSV, or the bundled one of this name.

    `problems` is as for `read_workload`. `progress` is told the fraction of a table that has been read.
    `content` takes the place of what is on disk.
    """
    path = locate(path_or_name, "workload")
    content = read_bytes(path) if content is None else content
    is_table = path.suffix.lower() in TABLE_SUFFIXES if path.suffix else b"transactions" not in content
    if not is_table:
        return read_workload(parse_document(content, str(path)), problems)
    found = problems or Problems()
    workload = Workload(path.stem, read_table(content, str(path), found, progress))
    if problems is None:
        found.raise_if_any()
    return workload


def save_workload(workload: Workload, path: Path, origin: Path | None = None) -> None:
    """Write a table or JSON if the name ends that way, and otherwise YAML, laid out like `origin` where it can be."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        write_text(path, _as_table(workload, path))
        return
    header = {"description": workload.description, "topology": workload.topology, "gpus": workload.gpus}
    data = {key: value for key, value in header.items() if value}
    whole = with_format(data | {"transactions": list(_all_data(workload))})
    is_json = path.suffix.lower() == ".json"
    if is_json:
        write_text(path, json.dumps(whole, indent=2, ensure_ascii=False) + "\n")
    else:
        write_text(path, (origin and _as_written_in(origin, whole["transactions"])) or dump_yaml(whole))


def _as_written_in(origin: Path, rows: list[dict[str, Any]]) -> str | None:
    """The file's own text with these entries: its comments stay, and so do the lines of each that is unchanged."""

    def rows_of(text: str) -> list[dict[str, Any]]:
        return list(_all_data(read_workload(parse_document(text, str(origin)))))

    try:
        if origin.stat().st_size > _MOST_KEPT_BYTES:
            return None
        old_rows = rows_of(text := origin.read_text(encoding="utf-8-sig"))
        head, pieces, tail, indent = YamlText(text).pieces_of("transactions")
        old = {row["id"]: (row, *piece) for row, piece in zip(old_rows, pieces, strict=True)}
        for row in rows:
            was, comments, lines = old.get(row["id"], (None, "", ""))
            if was != row:
                remark = re.search(r"\s+#[^'\"\n]*$", lines.partition("\n")[0])
                lines = f"{indent}- {dump_yaml(row, one_line=True).strip()}{remark[0] if remark else ''}"
            head += comments + lines.removesuffix("\n") + "\n"
        return head + tail if rows_of(head + tail) == rows else None
    except (OSError, ValueError, NotInPlaceError):
        return None


def workload_json(workload: Workload) -> str:
    """With a line for each entry, so that a problem in one can be placed."""
    header = json.dumps(with_format({"name": workload.name, "description": workload.description}))
    return (
        header.removesuffix("}") + ', "transactions": [\n' + ",\n".join(map(json.dumps, _all_data(workload))) + "]}\n"
    )


def entry_data(entry: Entry) -> dict[str, Any]:
    """An entry as its author wrote it, units and all."""
    return _data(entry.id, entry.written)


def text_cell(text: str) -> str:
    """Text for a CSV cell that a spreadsheet will show, and not run."""
    return f"'{text}" if FORMULA_START.match(text) else text


def _all_data(workload: Workload) -> Iterator[dict[str, Any]]:
    return map(_data, workload.entries.ids(), workload.entries.written())


def _data(name: str, written: Record) -> dict[str, Any]:
    data: dict[str, Any] = plain_values({"id": name, "type": "dma"} | written | {"id": name})
    return data


def plain_values(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: plain_values(inner) for key, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [plain_values(inner) for inner in value]
    if isinstance(value, str) and _BARE_NUMBER.fullmatch(value):
        number = float(value) if "." in value else int(value)
        return number if str(number) == value else value
    return value


def _as_table(workload: Workload, path: Path) -> str:
    rows = []
    for row in _all_data(workload):
        for key, value in row.items():
            names = [str(name).strip() for name in value] if isinstance(value, list) else [str(value).strip()]
            if key in ("after", "ranks") and not re.search(r"[\s,;]", "".join(names)):
                row[key] = " ".join(names)
            elif key in ("after", "ranks") or isinstance(value, dict | list):
                cause = f"a CSV cell cannot hold the {key} of {quoted(row['id'])}; save as YAML instead"
                raise InputError(Problem(str(path), 0, "", cause))
        cells = {key: text_cell(str(value)) for key, value in row.items()}
        rows.append({key: f"'{cell}" if COMMENT_START.match(cell) else cell for key, cell in cells.items()})
    text = io.StringIO()
    used = set(USUAL_COLUMNS).union(*rows)
    columns = [name for name in ALL_COLUMNS if name in used]
    writer = csv.DictWriter(
        text, columns, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n"
    )
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()
