"""The full parser of YAML and JSON documents, which words every mistake in their syntax."""

import json
import re

import yaml

from aisim_gui.spec.core.errors import InputError, Problem, Problems, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.text import with_plain_line_ends
from aisim_gui.spec.files.yaml_tree import TreeBuilder

_BACKSLASH_OR_SURROGATES = re.compile(r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})")


def parse_yaml(text: str, file: str, problems: Problems | None, is_json: bool) -> Record:
    text = _join_surrogate_pairs(text) if is_json else text
    repeats = Problems()
    try:
        documents = TreeBuilder(iter(yaml.CSafeLoader(text).get_event, None), file, problems or repeats).documents()
    except yaml.MarkedYAMLError as error:
        raise InputError(_syntax_problem(error, text, file, is_json)) from None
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


def _join_surrogate_pairs(text: str) -> str:
    """Rewrite JSON's surrogate pairs, as used for emoji, into the single escapes that YAML requires."""
    return _BACKSLASH_OR_SURROGATES.sub(
        lambda escape: "\\U{:08x}".format(ord(json.loads(f'"{escape[1]}"'))) if escape[1] else escape[0], text
    )


def _syntax_problem(error: yaml.MarkedYAMLError, text: str, file: str, is_json: bool) -> Problem:
    line = error.problem_mark.line + 1 if error.problem_mark else 0
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser often notices a mistake only on a later line.
    nearby = "\n".join(text.splitlines()[max(line - 3, 0) : line])
    if re.search(r"(?m)^ *\t", nearby) and not is_json:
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
