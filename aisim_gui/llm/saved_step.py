"""Saving a model step in a workload file. The file's `step` key records the request, so that it can be priced again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from aisim_gui.design.chip import Chip
from aisim_gui.design.loading import identify
from aisim_gui.design.options import Options
from aisim_gui.design.workload_source import Edit, SourcedWorkload
from aisim_gui.llm.step_source import StepSource
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.validation import validate
from aisim_gui.spec.files.bundled import Shelf, bundled, locate
from aisim_gui.spec.files.writing import name_from
from aisim_gui.spec.step_settings import GraphSettings, StepRequest
from aisim_gui.spec.workload.entry_data import entry_data, plain_values
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import Workload

_PRICES = "prices"
_PRICED_KEYS = ("compute_ns", "figures")


def step_header(request: StepRequest, settings: GraphSettings, workload: Workload, path: Path) -> dict[str, Any]:
    """Build the `step` key for a file at `path`. Its `prices` list aisim's values, to tell them from a user's edits."""
    edits = workload.edits if isinstance(workload, SourcedWorkload) else ()
    own = {price for edit in edits for price in _prices_in(edit.keys)}
    prices = dict.fromkeys(price for entry in workload.entries for price in _prices_in(entry_data(entry)))
    files = {
        "system": stored_name(path, request.system, "system"),
        "model": stored_name(path, request.model, "model"),
        "measurements": [stored_name(path, each) for each in request.measurements] or None,
    }
    asked = request.model_dump(mode="json", exclude_defaults=True) | files | settings.model_dump(exclude_defaults=True)
    header: dict[str, Any] = plain_values(asked | {_PRICES: [price for price in prices if price not in own]})
    return header


def with_saved_step(written: Workload, path: Path) -> SourcedWorkload:
    """Turn a file's transactions back into a step and the edits of it. Raises InputError."""
    header, folder = dict(written.step_header or {}), path.absolute().parent
    prices = header.pop(_PRICES, None) or []
    try:
        asked = as_record(header, str(path))
        settings = validate(GraphSettings, asked.holding((key, asked.pop(key)) for key in _keys_of_settings(asked)))
        request = validate(StepRequest, asked)
        files = {
            "system": _found_from(folder, request.system, "system"),
            "model": _found_from(folder, request.model, "model"),
            "measurements": tuple(folder / each for each in request.measurements),
        }
        request = request.model_copy(update=files)
        found, options = identify(request.system, chip=True), Options(written.gpus or request.gpus, request.overrides)
        chip = Chip(options.topology_of(found), found, options)
        fresh = StepSource(request, settings, None, on_own_system=True).build(chip)
    except InputError as error:
        remedy = "cannot be priced again; fix it, or remove `step` to keep the times as they are written"
        raise InputError(*error.problems, Problem(str(path), 0, "step", remedy)) from None
    edits = edits_between(fresh, written, lambda keys: all(price in prices for price in _prices_in(keys)))
    return replace(
        fresh, entries=written.entries, topology=written.topology, gpus=written.gpus, edits=edits, made_for=None
    )


def edits_between(
    fresh: Workload, written: Workload, is_as_priced: Callable[[dict[str, Any]], bool]
) -> tuple[Edit, ...]:
    """Find the edits that turn the freshly priced step into the written one, ignoring prices that aisim gave."""
    kept = {entry.id: entry_data(entry) for entry in written.entries}
    removal = Edit("remove", tuple(name for name in fresh.entries.ids() if name not in kept))
    made = {entry.id: entry_data(entry) for entry in removal.applied_to(fresh).entries}
    # An added entry may wait for a later one, so its `after` is set once they are all there.
    added = {
        name: {key: keys[key] for key in keys if key != "after"} for name, keys in kept.items() if name not in made
    }
    edits = [removal] * bool(removal.ids) + [Edit("add", keys=keys) for keys in added.values()]
    for name, keys in kept.items():
        before, skipped = made.get(name) or added[name], _PRICED_KEYS * is_as_priced(keys)
        differing = (key for key in before | keys if key not in skipped and keys.get(key) != before.get(key))
        if changed := {key: keys.get(key) for key in differing}:
            edits.append(Edit("change", (name,), changed))
    return tuple(edits)


def _keys_of_settings(asked: dict[str, Any]) -> list[str]:
    return [key for key in GraphSettings.model_fields if key in asked]


def _prices_in(keys: dict[str, Any]) -> Iterator[object]:
    figures = keys.get("figures") or {}
    values = keys.get("compute_ns"), figures.get("usable_bw_gbs"), figures.get("step_latency_ns")
    return (value for value in values if value is not None)


def stored_name(file: Path, target: Path, *shelves: Shelf) -> str:
    target = locate(target, *shelves)
    return target.stem if target in bundled(*shelves).values() else name_from(file, target)


def _found_from(folder: Path, name: Path, shelf: Shelf) -> Path:
    return folder / name if (folder / name).exists() else locate(name, shelf)
