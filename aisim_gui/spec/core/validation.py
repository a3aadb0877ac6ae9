"""Validating a record with a pydantic model, and rewording pydantic's errors for the user."""

import difflib
import re
from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError, model_validator
from pydantic_core import ErrorDetails

from aisim_gui.spec.core.errors import MAX_PROBLEMS, InputError, Problem, Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Quantity

FORMAT = 1
_NONES = ("none", "None", "NONE")
_BLANK_OR_NONE = ("", *_NONES)
# The labels and lists that may be blank. Free text and whole sections may be blank too.
_MAY_BE_BLANK = frozenset({"id", "name", "topology", "after", "args", "changes", "collectives", "misc"})
_LIMIT_KEYS = frozenset(
    {
        "bw_gbs",
        "channels",
        "slots",
        "live_transfers",
        "live_writes",
        "live_reads",
        "queued_reads",
        "outstanding_bytes",
        "capacity_bytes",
        "scores_per_ns",
    }
)

ModelT = TypeVar("ModelT", bound=BaseModel)


class Spec(BaseModel):
    """The base of the models for user input. A model is frozen, and rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _read_blanks_and_nones(cls, written: Any) -> Any:
        """Drop blank labels, and read `none` as unset for an optional parameter such as a limit.

        A blank parameter stays, so that validation rejects it.
        """
        if not isinstance(written, dict) or not any(map(_BLANK_OR_NONE.__contains__, written.values())):
            return written
        given = {key: value for key, value in written.items() if value != "" or key not in _MAY_BE_BLANK}
        return given | {key: None for key in _optional_parameters(cls) if written.get(key) in _NONES}


class LenientSpec(Spec):
    """A model for part of another tool's file, which ignores the keys that aisim does not use."""

    model_config = ConfigDict(extra="ignore")


@cache
def _optional_parameters(model: type[BaseModel]) -> list[str]:
    def is_parameter(annotation: Any) -> bool:
        return annotation in (int, float, bool) or any(map(is_parameter, get_args(annotation)))

    return [
        key for key, field in model.model_fields.items() if field.default is None and is_parameter(field.annotation)
    ]


def _check_format(value: object) -> int:
    version = int(Quantity(whole=True, positive=True)(value))
    if version > FORMAT:
        raise ValueError(f"format {version} is newer than this aisim, which reads format {FORMAT}; upgrade aisim")
    return version


Format = Annotated[int, BeforeValidator(_check_format)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]

_EXPECTED = {
    "string_type": "text",
    "bool_type": "true or false",
    "bool_parsing": "true or false",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "is_instance_of": "keys and values",
}


def validate(model: type[ModelT], record: Record) -> ModelT:
    """Build a `model` from a record. Raises InputError with every problem, each at its own line of the file."""
    try:
        return model.model_validate(record)
    except ValidationError as error:
        problems = [_to_problem(model, record, details) for details in error.errors(include_url=False)[:MAX_PROBLEMS]]
    # In a file of a newer format, the other problems are only consequences of the format.
    raise InputError(*([problem for problem in problems if problem.key == "format"] or problems))


def validate_header(model: type[ModelT], document: Record, problems: Problems) -> ModelT:
    """Validate a file's top-level keys.

    On a mistake, add it to `problems` and return the defaults, so that the rest of the file is still checked.
    """
    try:
        return validate(model, document)
    except InputError as error:
        problems.add(error, fatal=any(problem.key == "format" for problem in error.problems))
        return model.model_construct()


def records_in(parent: Record, key: str) -> list[Record]:
    """Return the list of mappings under `key`, or an empty list if the key is absent."""
    entries = parent.get(key)
    if entries in (None, ""):
        return []
    if not isinstance(entries, list):
        raise parent.error(key, f"expected a list (each entry starts with '- '), found {quoted(entries)}")
    for position, entry in enumerate(entries, start=1):
        if entry is not None and not isinstance(entry, Record):
            raise parent.error(key, f"entry {position} must be keys and values, found {quoted(entry)}")
    return [entry for entry in entries if entry is not None]


def record_in(parent: Record, key: str) -> Record:
    """Return the mapping under `key`, or an empty mapping if the key is absent."""
    value = parent.get(key)
    if value in (None, ""):
        return Record((), parent.file, parent.line_of(key))
    if not isinstance(value, Record):
        raise parent.error(key, f"expected keys and values, found {quoted(value)}")
    return value


def _to_problem(model: type[BaseModel], record: Record, details: ErrorDetails) -> Problem:
    value: Any = record
    line, key = record.line, ""
    for position, step in enumerate(details["loc"]):
        if isinstance(value, dict) and isinstance(step, str):
            if step not in value and position < len(details["loc"]) - 1:
                continue  # this step is the tag of a union, not a key
            line = value.line_of(step) if isinstance(value, Record) and step in value else line
            key, value = f"{key}.{step}" if key else step, value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            key, value = f"{key}[{step}]", value[step]
            line = value.line if isinstance(value, Record) else line
    return Problem(record.file, line, key, _explain(model, details))


def _explain(model: type[BaseModel], details: ErrorDetails) -> str:
    kind, found = details["type"], details["input"]
    if kind == "missing":
        if not isinstance(wanted := details["loc"][-1], str):
            return "has too few values"
        # A model that allows unknown keys reports a misspelt key nowhere else.
        others = set(found) - set(_keys(model, True)) if model.model_config.get("extra") == "allow" else ()
        similar = difflib.get_close_matches(wanted, others, n=1, cutoff=0.8)
        return "is required" + "".join(f"; is {quoted(each)} meant for it?" for each in similar)
    if kind == "extra_forbidden":
        key = str(details["loc"][-1])
        if found in (None, "") and key[:1].isdigit():
            return "unknown key; a comma ends a value, so write numbers as 1024 or 1.5"
        if found in (None, "") and ":" in key:
            return "unknown key; put a space after the colon"
        return "unknown key" + suggestion(key, _keys(model, nested=len(details["loc"]) > 1))
    if isinstance(found, str) and not found.strip():
        is_limit = "bw_gbs" in model.model_fields and not _LIMIT_KEYS.isdisjoint(details["loc"])
        return "needs a value" + "; write a number, or none for no limit" * is_limit
    if kind == "value_error":
        return str(details["ctx"]["error"])
    if found is None:
        return "needs a value"
    if kind in ("literal_error", "enum"):
        return f"unknown value {quoted(found)}" + suggestion(found, re.findall("'([^']*)'", details["ctx"]["expected"]))
    if kind in _EXPECTED:
        return f"expected {_EXPECTED[kind]}, found {quoted(found)}"
    return details["msg"][0].lower() + details["msg"][1:]


def _keys(annotation: Any, nested: bool) -> Iterator[str]:
    """Yield a model's keys or, with `nested`, the keys of the models inside it."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            if nested:
                yield from _keys(field.annotation, nested=False)
                yield from _keys(field.annotation, nested=True)
            else:
                yield field.alias or name
    else:
        for argument in get_args(annotation):
            yield from _keys(argument, nested)
