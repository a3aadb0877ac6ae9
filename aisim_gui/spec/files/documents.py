"""Reading YAML and JSON into records with line numbers, and writing both formats.

Scalars stay text, except that `null` is None. Only a key's type can say how to read a scalar: a node may be called `no`
or `010`, and `5e1` is a number.
"""

import json
import os
import re
from pathlib import Path

from aisim_gui.spec.core.errors import InputError, Problem, Problems
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.text import decode_text

MAX_FILE_BYTES = 256 * 2**20
# The fast paths pay for their imports from these numbers of characters.
_FAST_JSON_LENGTH, _FAST_YAML_LENGTH = 2**14, 2**18
JSON_START = re.compile(r'\s*\{\s*"')
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")  # the YAML parser needs these escaped


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            is_too_large = os.fstat(file.fileno()).st_size > MAX_FILE_BYTES  # a pipe's size is known only after reading
            content = b"" if is_too_large else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(Problem(str(path), 0, "", f"cannot be read: {error.strerror}")) from None
    if is_too_large or len(content) > MAX_FILE_BYTES:
        raise InputError(Problem(str(path), 0, "", f"is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB"))
    return content


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), str(path))


def read_document(path: Path, problems: Problems | None = None) -> Record:
    """Read the top-level mapping of a YAML or JSON file. Raises InputError.

    With `problems`, a repeated key is added there and skipped, instead of being raised.
    """
    return parse_document(read_bytes(path), str(path), problems)


@collection_paused()
def parse_document(content: bytes | str, file: str, problems: Problems | None = None) -> Record:
    text = content if isinstance(content, str) else decode_text(content, file)
    is_json = bool(JSON_START.match(text))
    if tree := _parse_fast(text, file, is_json):
        return tree
    from aisim_gui.spec.files.yaml_parser import parse_yaml  # a run on JSON and CSV starts sooner without PyYAML

    return parse_yaml(text, file, problems, is_json)


def dump_yaml(data: object, one_line: bool = False) -> str:
    """Serialise as YAML, with each innermost mapping or list on one line, as people write aisim's files."""
    import yaml

    return yaml.dump(
        data,
        Dumper=yaml.CSafeDumper,
        sort_keys=False,
        default_flow_style=one_line or None,
        allow_unicode=True,
        width=10_000,
    )


def dump_json(data: object, indent: int | None = None) -> str:
    """Serialise as JSON that `parse_document` can read. Non-ASCII letters are not escaped."""
    text = json.dumps(data, indent=indent, ensure_ascii=False)
    text = text if text.isascii() else text.encode(errors="replace").decode()  # a file name may contain any bytes
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _parse_fast(text: str, file: str, is_json: bool) -> Record | None:
    if is_json and len(text) > _FAST_JSON_LENGTH:
        from aisim_gui.spec.files.json_tree import plain_json

        return plain_json(text, file)
    if len(text) > _FAST_YAML_LENGTH:
        from aisim_gui.spec.files.yaml_shapes import repetitive_yaml

        return repetitive_yaml(text, file)
    return None
