"""The keys and values that may come at the cursor of a topology file. They are read from the file's own models."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import BaseModel

from aisim_gui.spec.topology.hierarchy import InstanceEntry, NodeEntry, Template
from aisim_gui.spec.topology.kinds import FAMILY_OF_KIND
from aisim_gui.spec.topology.link_patterns import LinkEntry
from aisim_gui.spec.topology.memories import GROUP_SECTIONS
from aisim_gui.spec.topology.parameter_text import unit_of
from aisim_gui.spec.topology.reader import TopologyHeader
from aisim_gui.spec.topology.routers import RouterSpec
from aisim_gui.spec.topology.topology import HeadRule, Physics
from aisim_gui.viewmodel.completion.outline import ITEM, Cursor, Section, find_cursor

MAX_OPTIONS = 100
_MAX_SEARCHED = 50_000
_MAX_OUTLINE_IDS = 1000
_MAX_TEMPLATE_DEPTH = 6
_ID_KEYS = ("src", "dst", "among")
_INDICES = {"i": "the copy's number", "x": "its column", "y": "its row", "z": "its layer"}
_PARAMETER = re.compile(r"\$\w*$")
_WORD = re.compile(r"[\w.*?]*")
# The sections that their parent's model leaves untyped. A template or a node is one step further, under its name.
_SECTIONS: dict[str, type[BaseModel]] = {"system": Physics, "links": LinkEntry, "head_latency": HeadRule}


class Option(NamedTuple):
    text: str
    detail: str = ""


@dataclass(frozen=True)
class Completions:
    """The options, best first. The chosen one replaces `typed` and `rest`, and `suffix` follows it."""

    typed: str
    rest: str
    suffix: str
    options: list[Option]
    is_key: bool


def completions(before: str, after: str, chip_ids: Iterable[str] = ()) -> Completions | None:
    """Complete the text at the cursor, or return None. `chip_ids` are the nodes of the last valid text."""
    if (cursor := find_cursor(before, after)) is None:
        return None
    models, key = _models_at(cursor)
    typed, rest = cursor.typed.lstrip("\"'"), _WORD.match(cursor.rest)[0]  # type: ignore[index]  # it always matches
    is_key = cursor.is_key and key is None
    options: Iterable[Option]
    if is_key:
        options = _keys(cursor, models)
    elif key in _ID_KEYS:
        options = _ids(cursor, chip_ids)
    elif parameter := _PARAMETER.search(typed):
        typed, options = parameter[0], _parameters(cursor)
    else:
        options = _values(cursor, models, key)
    if not (matches := _matching(typed, options)):
        return None
    needs_colon = is_key and typed == cursor.typed and not after[len(rest) :].lstrip(" ").startswith(":")
    return Completions(typed, rest, ": " * needs_colon, matches, is_key)


def _models_at(cursor: Cursor) -> tuple[list[type[BaseModel]], str | None]:
    """Follow the cursor's path. Return the models of the entry that it reaches, and the key whose value it is in."""
    models: list[type[BaseModel]] = [TopologyHeader]
    steps = iter(zip(cursor.path, (*cursor.sections[1:], Section(None)), strict=False))
    for key, _ in steps:
        if key == ITEM:
            continue
        annotations = _annotations(models, key)
        if annotations and key in ("templates", "nodes", *GROUP_SECTIONS):
            if (named := next(steps, None)) is None:
                return [], None
            models = _node_models(named[1]) if key == "nodes" else [GROUP_SECTIONS.get(key, Template)]
        elif annotations and key in _SECTIONS:
            models = [_SECTIONS[key]]
        elif key in ("params", "with"):
            models = []
        elif inner := [each for each in annotations if isinstance(each, type) and issubclass(each, BaseModel)]:
            models = inner
        else:
            return models, key
    return models, None


def _node_models(entry: Section) -> list[type[BaseModel]]:
    if "template" in entry.values:
        return [InstanceEntry]
    return [NodeEntry] if "kind" in entry.values else [NodeEntry, InstanceEntry]


def _annotations(models: list[type[BaseModel]], key: str) -> list[Any]:
    """List the type of a key, and every type inside that one."""
    fields = (field for model in models for name, field in model.model_fields.items() if (field.alias or name) == key)
    found: list[Any] = [field.annotation for field in fields]
    for annotation in found:
        found += get_args(annotation) if get_origin(annotation) is not Literal else ()
    return found


def _keys(cursor: Cursor, models: list[type[BaseModel]]) -> list[Option]:
    if cursor.path[-1:] == ("with",):
        defaults = _template(cursor, cursor.sections[-2].text("template")).section("params")
        options = [Option(name, defaults.text(name)) for name in defaults.values]
    else:
        fields = [(field.alias or name, field) for model in models for name, field in model.model_fields.items()]
        fields.sort(key=lambda each: each[0] in RouterSpec.model_fields)  # only the packet engine reads these
        fields.sort(key=lambda each: not (each[1].is_required() or each[0] in _ID_KEYS))
        options = [Option(name, unit_of(name)) for name, _ in fields]
    return [option for option in options if option.text not in cursor.sections[-1].values]


def _values(cursor: Cursor, models: list[type[BaseModel]], key: str | None) -> Iterator[Option]:
    annotations = _annotations(models, key or "")
    if key == "template" and annotations:
        names = cursor.sections[0].section("templates").values
        yield from (Option(name, "template") for name in names if ("templates", name) != cursor.path[:2])
    for annotation in annotations:
        if annotation is bool:
            yield from map(Option, ("true", "false"))
        elif get_origin(annotation) is Literal:
            for value in map(str, get_args(annotation)):
                yield Option(value, FAMILY_OF_KIND[value] if key == "kind" else "")


def _template(cursor: Cursor, name: str) -> Section:
    return cursor.sections[0].section("templates").section(name)


def _scope(cursor: Cursor) -> Section:
    """Return the template that the cursor is in, or else the whole file."""
    return cursor.sections[2] if cursor.path[0] == "templates" and len(cursor.sections) > 2 else cursor.sections[0]


def _parameters(cursor: Cursor) -> Iterator[Option]:
    for declared in (_scope(cursor).section("params"), cursor.sections[0].section("params")):
        for name in declared.values:
            if declared in cursor.sections and name in cursor.path[-2:]:
                break  # a parameter may use only the parameters before it
            yield Option(f"${name}", declared.text(name))
    is_repeated = any(each.values.keys() & {"count", "grid"} for each in cursor.sections)
    if is_repeated and "nodes" in cursor.path and not {"count", "grid", "pos_mm", "pitch_mm"} & set(cursor.path):
        yield from (Option(f"${name}", meaning) for name, meaning in _INDICES.items())


def _ids(cursor: Cursor, chip_ids: Iterable[str]) -> Iterator[Option]:
    scope = _scope(cursor)
    for as_globs in (True, False):
        yield from islice(_ids_in(cursor, scope, as_globs, _MAX_TEMPLATE_DEPTH, [_MAX_OUTLINE_IDS]), _MAX_OUTLINE_IDS)
    if scope is cursor.sections[0]:
        yield from map(Option, chip_ids)


def _ids_in(cursor: Cursor, scope: Section, as_globs: bool, depth: int, budget: list[int]) -> Iterator[Option]:
    """Yield the ids that a scope's entries make. `budget` counts down the entries, as templates may be circular."""
    nodes = scope.section("nodes")
    for name in nodes.values if depth else ():
        budget[0] -= 1
        if budget[0] < 0:
            return
        entry = nodes.section(name)
        inner = [Option("", entry.text("kind"))]
        if template := entry.text("template"):
            within = _ids_in(cursor, _template(cursor, template), as_globs, depth - 1, budget)
            inner = [Option(f".{each.text}", each.detail) for each in islice(within, _MAX_OUTLINE_IDS)]
        copies: Iterable[object] = [""]
        if entry.values.keys() & {"count", "grid"}:
            copies = ["*"] if as_globs else range(min(_copies(cursor, scope, entry), _MAX_OUTLINE_IDS))
        yield from (Option(f"{name}{copy}{each.text}", each.detail) for copy in copies for each in inner)


def _copies(cursor: Cursor, scope: Section, entry: Section) -> int:
    """Count an entry's copies, if each side is a number or a parameter that holds one. Otherwise return 1."""
    grid, parameters = entry.section("grid"), (scope.section("params"), cursor.sections[0].section("params"))
    sides = [grid.text(index) for index in grid.values] or [entry.text("count")]
    sides = [next((each.text(side[1:]) for each in parameters if side[1:] in each.values), side) for side in sides]
    return math.prod(int(side) if side.isdecimal() and len(side) < 9 else 1 for side in sides)


def _matching(typed: str, options: Iterable[Option]) -> list[Option]:
    """Put an exact match first, then the options that start with `typed`, then those with a word that does."""
    wanted, starting, others = typed.lower(), dict[str, Option](), dict[str, Option]()
    word = wanted.lstrip("$")
    for option in islice(options, _MAX_SEARCHED):
        if word in (text := option.text.lower()):
            if text.startswith(wanted):
                starting.setdefault(option.text, option)
            elif f"_{word}" in text or f".{word}" in text:
                others.setdefault(option.text, option)
            if len(starting) == MAX_OPTIONS:
                break
    return sorted(chain(starting.values(), others.values()), key=lambda option: option.text != typed)[:MAX_OPTIONS]
