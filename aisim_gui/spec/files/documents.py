"""Reading YAML and JSON into records with line numbers, and writing both formats.

Scalars stay text, except that `null` is None. Only a key's type can say how to read a scalar: a node may be called `no`
or `010`, and `5e1` is a number.
"""

import json
import os
import re
from pathlib import Path

import yaml

from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted
from aisim_gui.spec.core.gc_pause import collection_paused
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.text import decode_text, with_plain_line_ends
from aisim_gui.spec.files.yaml_tree import TreeBuilder

MAX_FILE_BYTES = 256 * 2**20
_FAST_PATH_MIN_CHARACTERS = 2**18
JSON_START = re.compile(r'\s*\{\s*"')
_BACKSLASH_OR_SURROGATES = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")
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
    if len(text) > _FAST_PATH_MIN_CHARACTERS and (tree := _parse_fast(text, file)):
        return tree
    text = _join_surrogate_pairs(text)
    repeats = Problems()
    try:
        documents = TreeBuilder(iter(yaml.CSafeLoader(text).get_event, None), file, problems or repeats).documents()
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, text, file)) from None
    except yaml.reader.ReaderError as error:
        line = with_plain_line_ends(text.partition(character := chr(error.character))[0]).count("\n") + 1
        raise InputError(Problem(file, line, "", f"holds the control character {character}; remove it")) from None
    repeats.raise_if_any()
    if not documents:
        raise InputError(Problem(file, 1, "", "the file is empty"))
    line, document = documents[0]
    if len(documents) > 1:
        raise InputError(Problem(file, documents[1][0], "", "a second document starts here; keep one per file"))
    if not isinstance(document, Record):
        raise InputError(Problem(file, line, "", f"expected keys and values at the top, found {quoted(document)}"))
    return document


def dump_yaml(data: object, one_line: bool = False) -> str:
    """Serialise as YAML, with each innermost mapping or list on one line, as people write aisim's files."""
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


def _parse_fast(text: str, file: str) -> Record | None:
    # Importing these modules takes longer than reading a small file.
    from aisim_gui.spec.files.json_tree import plain_json
    from aisim_gui.spec.files.yaml_shapes import repetitive_yaml

    return (plain_json if JSON_START.match(text) else repetitive_yaml)(text, file)


def _join_surrogate_pairs(text: str) -> str:
    """Rewrite JSON's surrogate pairs, as used for emoji, into the single escapes that YAML requires."""
    if not JSON_START.match(text):
        return text
    return _BACKSLASH_OR_SURROGATES.sub(
        lambda escape: "\\U{:08x}".format(ord(json.loads(f'"{escape[1]}"'))) if escape[1] else escape[0], text
    )


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 0
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser often notices a mistake only on a later line.
    nearby = "\n".join(text.splitlines()[max(line - 3, 0) : line])
    if re.search(r"(?m)^ *\t", nearby) and not JSON_START.match(text):
        cause += "; indent with spaces, not tabs"
    elif re.search(r"(?m)^\s*(//|```)", nearby):
        cause += "; a comment starts with #, so replace any // and remove any ``` line"
    elif "\N{NO-BREAK SPACE}" in nearby:
        cause += "; this line or one just above has a no-break space, as from a web page; use an ordinary space"
    elif "mapping values are not allowed" in cause:
        cause += "; check the indentation, and put text that contains ': ' in quotes"
    elif "alias" in cause:
        cause += '; put a pattern that starts with * in quotes, as in "*.hbm"'
    return Problem(file, line, "", cause)
