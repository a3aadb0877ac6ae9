"""Loading workloads as YAML, JSON or CSV."""

import re
from collections.abc import Callable
from pathlib import Path

from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.files.bundled import locate
from aisim_gui.spec.files.documents import parse_document, read_text
from aisim_gui.spec.files.text import decode_text
from aisim_gui.spec.files.text_table import TABLE_SUFFIXES
from aisim_gui.spec.workload.csv_reader import read_table
from aisim_gui.spec.workload.workload import Workload, read_workload

_TRANSACTIONS_KEY = re.compile(r"""(?m)(?:^[ \t]*|[{,]\s*)["']?transactions["']?\s*:""")


def load_workload(
    path_or_name: str | Path,
    problems: Problems | None = None,
    progress: Callable[[float], None] | None = None,
    content: bytes | str | None = None,
) -> Workload:
    """Read a workload in YAML, JSON or CSV, or the bundled workload of this name.

    With `problems`, invalid entries are reported there and left out, instead of raising InputError. `progress` is
    called with the fraction of a table that has been read. If `content` is given, it is used instead of the file.
    """
    path = locate(path_or_name, "workload") if content is None else Path(path_or_name)
    content = read_text(path) if content is None else content
    text = content if isinstance(content, str) else decode_text(content, str(path))
    if not is_table(path, text):
        return read_workload(parse_document(text, str(path)), problems)
    found = problems or Problems()
    workload = read_table(text, str(path), found, progress)
    if problems is None:
        found.raise_if_any()
    return workload


def is_table(path: Path, text: str) -> bool:
    """Tell whether a workload is a table, from its suffix. Without a suffix, as for a pipe, look at the text."""
    return path.suffix.lower() in TABLE_SUFFIXES if path.suffix else not _TRANSACTIONS_KEY.search(text)
