"""Saving workloads as YAML, JSON or CSV. A file keeps its layout, and only the edits are written into it."""

import codecs
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.files.documents import dump_json, dump_yaml, read_bytes
from aisim_gui.spec.files.text import decode_text, encode_like, in_encoding_of, with_plain_line_ends
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES
from aisim_gui.spec.files.writing import write_bytes
from aisim_gui.spec.files.yaml_spans import has_comments
from aisim_gui.spec.topology.topology import with_format
from aisim_gui.spec.workload.csv_reader import has_remarks, open_table
from aisim_gui.spec.workload.csv_writer import check_cells, edited_table, new_table
from aisim_gui.spec.workload.entry_data import all_data, are_alike
from aisim_gui.spec.workload.files import is_table, load_workload
from aisim_gui.spec.workload.workload import Workload
from aisim_gui.spec.workload.yaml_writer import edited_document, header_of


def save_workload(workload: Workload, path: Path, origin: Path | None = None) -> None:
    """Save a workload to `path`, preserving the current layout of its file `origin`. See `workload_bytes`."""
    original = read_bytes(origin) if origin and origin.is_file() else b""
    write_bytes(path, workload_bytes(workload, path, origin, original))


@collection_paused()
def workload_bytes(
    workload: Workload,
    path: Path,
    origin: Path | None = None,
    original: bytes = b"",
    losses: list[str] | None = None,
) -> bytes:
    """Serialise a workload as a table or JSON if `path` has such a suffix, and otherwise as YAML.

    `origin` is the file that the workload came from, and `original` is that file's content. If the format stays the
    same, only the edits are written into that content. If `path` is `origin`, the file also keeps its own `topology`
    and `gpus`.

    `losses` receives a sentence for each thing that cannot be preserved. Without `losses`, a loss raises InputError if
    `path` is `origin`.
    """
    lost: list[str] = []
    source = _Origin.of(origin, original) if origin and original else None
    as_table = source.is_table if source and path == origin else path.suffix.lower() in TABLE_SUFFIXES
    if as_table:
        check_cells(workload.entries, str(path))
        if workload.step_header:
            lost.append(f"{path.name} stores the step's current times, which will not follow changes to the system.")
    if source and not source.has_format_of(path):
        lost += [
            f"{path.name} is written without the {each} of {source.path.name}." for each in source.extras(as_table)
        ]
        content = None
    elif (content := source and source.edited(workload, path, lost)) is None and original:
        lost.append(
            f"{path.name} is written without its layout and comments, which could not be kept with these edits."
        )
    if losses is not None:
        losses += lost
    elif lost and path == origin:
        raise InputError(Problem(str(path), 0, "", f"was not saved: {' '.join(lost)} Save it under another name"))
    return content or _new_text(workload, path, as_table).encode(errors="replace")


def workload_json(workload: Workload) -> str:
    """Serialise a workload as JSON with one entry per line, so that an error's line identifies the entry."""
    header = dump_json(with_format({"name": workload.name, "description": workload.description})).removesuffix("}")
    return header + ', "transactions": [\n' + ",\n".join(map(dump_json, all_data(workload.entries))) + "]}\n"


def _new_text(workload: Workload, path: Path, as_table: bool) -> str:
    if as_table:
        return new_table(workload.entries, "\t" if path.suffix.lower() == ".tsv" else ",")
    header = {key: value for key, value in header_of(workload).items() if value}
    whole = with_format(header | {"transactions": list(all_data(workload.entries))})
    return dump_json(whole, indent=2) + "\n" if _is_json(path) else dump_yaml(whole)


@dataclass(frozen=True)
class _Origin:
    """The file that a workload came from, as it was before the edits."""

    path: Path
    content: bytes
    text: str
    workload: Workload

    @classmethod
    def of(cls, path: Path, content: bytes) -> "_Origin | None":
        """Parse the file. Return None if it is not a valid workload, because that must not prevent a save."""
        with suppress(InputError):
            text = decode_text(content, str(path))
            return cls(path, content, text, load_workload(path, content=text))
        return None

    @property
    def is_table(self) -> bool:
        return is_table(self.path, self.text)

    def has_format_of(self, path: Path) -> bool:
        suffix = path.suffix.lower()
        if suffix == self.path.suffix.lower():
            return True
        if not self.is_table:
            return suffix not in TABLE_SUFFIXES and _is_json(path) == _is_json(self.path)
        return suffix in (".txt", ".tsv" if open_table(self.text, "").delimiter == "\t" else ".csv")

    def extras(self, as_table: bool) -> list[str]:
        """List the parts of this file that a file of another format would lose."""
        if self.is_table:
            return ["comments and notes"] * has_remarks(self.text)
        has = {
            "comments": has_comments(self.text),
            "name": self.workload.name != self.path.stem,
            "description": as_table and bool(self.workload.description),
        }
        return [extra for extra, is_there in has.items() if is_there]

    def edited(self, new: Workload, path: Path, lost: list[str]) -> bytes | None:
        """Write the edits into the file's content. Return None if the result would not read back as `new`."""
        old = self.workload
        if self.is_table:
            if not self._reads_back_as(edited := edited_table(self.text, old.entries, new.entries), new):
                return None
            content = in_encoding_of(edited, self.content)
        else:
            text = with_plain_line_ends(self.text)
            new = replace(new, topology=old.topology, gpus=old.gpus) if path == self.path else new
            if not self._reads_back_as(edited := edited_document(text, old, new, expands_aliases=False), new):
                if not self._reads_back_as(edited := edited_document(text, old, new, expands_aliases=True), new):
                    return None
                lost.append(f"{path.name} is written without anchors and aliases: each entry is spelt out in full.")
            content = encode_like(edited, self.content)
        if content.startswith(codecs.BOM_UTF8) and not self.content.startswith(codecs.BOM_UTF8):
            lost.append(f"{path.name} is written as UTF-8, since the edits use a character that Windows-1252 lacks.")
        return content

    def _reads_back_as(self, text: str, workload: Workload) -> bool:
        with suppress(InputError):
            read = load_workload(self.path, content=text)
            has_header = self.is_table or header_of(read) == header_of(workload)
            return has_header and are_alike(read.entries, workload.entries)
        return False


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
