"""Changes to a workload, written `workload:ID:key=value`, as used by `--set` and `--vary`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.entries import Entries, Entry, read_entry
from aisim_gui.spec.workload.entry_data import entry_data

PREFIX = "workload:"
MAX_CHANGED_ENTRIES = 20_000
_CHANGE = re.compile(rf"\s*{PREFIX}(.+?):\s*([\w.]+)\s*=(.*)", re.DOTALL)
_ID_LISTS = ("after", "ranks")


@dataclass(frozen=True)
class WorkloadChange:
    """Sets `key` in the entries whose ids match the glob `ids`. The value `none` removes the key."""

    ids: str
    key: str
    value: str

    @classmethod
    def parse(cls, text: str) -> "WorkloadChange | None":
        """Parse a change. Return None if it is not a change to the workload."""
        parts = _CHANGE.fullmatch(text)
        return cls(*(part.strip() for part in parts.groups())) if parts else None

    @property
    def parameter(self) -> str:
        return f"{PREFIX}{self.ids}:{self.key}"

    def __str__(self) -> str:
        return f"{self.parameter}={self.value}"

    def changed_entries(self, entries: Entries) -> dict[int, Entry]:
        """Return the changed entries by position. A match that has no such key is skipped. Raises InputError."""
        from aisim_gui.spec.workload.requests import as_record

        if self.key == "id":
            raise self._error("id", "cannot be set; rename the entry in its file or in the Workload tab")
        changed, other_keys = {}, dict[str, None]()
        for position in self._positions(entries):
            entry = entries[position]
            data = entry_data(entry)
            paths = key_paths(entry, data)
            if (path := self._path_among(paths)) is None:
                other_keys |= dict.fromkeys(each.rpartition(".")[2] for each in paths)
                continue
            written = as_record(with_value(data, path, self._typed_value()), f"--set {quoted(self)}")
            changed[position] = read_entry(written, entry.id)
        if not changed:
            cause = f"no entry that matches {quoted(self.ids)} has this key" + suggestion(self.key, other_keys)
            raise self._error(self.key, cause)
        return changed

    def applies_to(self, entries: Entries) -> bool:
        """Tell whether some entry matches, and takes the key."""
        matches = (entries[position] for position in self._matches(entries))
        return any(self._path_among(key_paths(entry, entry_data(entry))) for entry in matches)

    def _positions(self, entries: Entries) -> list[int]:
        if not (positions := self._matches(entries)):
            raise self._error("", f"no workload entry matches {quoted(self.ids)}" + suggestion(self.ids, entries.ids()))
        if len(positions) > MAX_CHANGED_ENTRIES:
            cause = f"matches {len(positions):,} entries, past the limit of {MAX_CHANGED_ENTRIES:,}; narrow the glob"
            raise self._error("", cause)
        return positions

    def _matches(self, entries: Entries) -> list[int]:
        if (position := entries.position_of(self.ids)) is not None:
            return [position]
        matched = set(matching(self.ids, ids := entries.ids()))
        return [position for position, name in enumerate(ids) if name in matched]

    def _path_among(self, paths: list[str]) -> str | None:
        """Find the key's full path. `m` stands for `operator.m`, and `pes` for `mapping.pes`."""
        return next((path for path in (self.key, f"operator.{self.key}", f"mapping.{self.key}") if path in paths), None)

    def _typed_value(self) -> object:
        if self.value.lower() in ("null", "none"):
            return None
        return self.value.split() if self.key in _ID_LISTS else self.value

    def _error(self, key: str, cause: str) -> InputError:
        return InputError(Problem(f"--set {quoted(self)}", 0, key, cause))


def split_changes(changes: Iterable[str]) -> tuple[list[str], list[WorkloadChange]]:
    """Separate the changes to the chip from the changes to the workload."""
    parsed = [(text, WorkloadChange.parse(text)) for text in changes]
    return [text for text, change in parsed if change is None], [change for _, change in parsed if change]


def key_paths(entry: Entry, data: Mapping[str, Any]) -> list[str]:
    """List the keys that an entry takes, as dotted paths such as `operator.m` and `args.0.shards.0.nbytes`.

    `data` is the entry's `entry_data`.
    """
    from aisim_gui.spec.operators.entries import OPERATORS
    from aisim_gui.spec.workload.generators import PATTERN_KEYS, Generator
    from aisim_gui.spec.workload.requests import KernelLaunch, Shard

    spec = entry.spec
    paths = list(type(spec).model_fields)
    if isinstance(spec, Generator):
        foreign = {key for pattern, keys in PATTERN_KEYS.items() if pattern != spec.generate for key in keys}
        return [path for path in paths if path not in foreign]
    if isinstance(spec, KernelLaunch):
        operator = data.get("operator") or {}
        model = OPERATORS.get(str(operator.get("op")))
        paths += [f"operator.{key}" for key in (model.model_fields if model else operator)]
        paths += [f"mapping.{key}" for key in (type(spec.mapping).model_fields if spec.mapping else ())]
        paths += [
            f"args.{number}.shards.{shard}.{key}"
            for number, argument in enumerate(spec.args)
            for shard in range(len(argument.shards))
            for key in Shard.model_fields
        ]
    return paths


def value_at(data: Any, path: str) -> Any:
    """Return the value at a dotted path, or None if there is none."""
    for step in path.split("."):
        data = data[int(step)] if isinstance(data, list) else data.get(step) if isinstance(data, dict) else None
    return data


def with_value(data: Any, path: str, value: object) -> Any:
    """Return a copy of an entry's data with the value at a dotted path replaced, or removed for None.

    A key under `mapping: auto` replaces the word. Setting a mapping's key to auto removes it, and the word comes back
    with the removal of the last key.
    """
    step, _, rest = path.partition(".")
    if step == "mapping" and rest:
        from aisim_gui.spec.mapping import AUTO

        keys = data[step] if isinstance(data.get(step), dict) else {}
        return data | {step: with_value(keys, rest, None if value == AUTO else value) or AUTO}
    if isinstance(data, list):
        return [with_value(each, rest, value) if str(at) == step else each for at, each in enumerate(data)]
    inner = with_value(data[step] if isinstance(data.get(step), dict | list) else {}, rest, value) if rest else value
    return {key: each for key, each in (data | {step: inner}).items() if each is not None}
