"""Writing edits into a workload's existing YAML or JSON, preserving its comments and layout."""

from collections.abc import Iterable, Mapping
from typing import Any

from aisim_gui.spec.files.documents import JSON_START, dump_json, dump_yaml
from aisim_gui.spec.files.yaml_spans import Span, indent_at, items_of, line_end, rebuilt, spans_of, with_comments_of
from aisim_gui.spec.workload.entry_data import EntryEdit, data_of, edits_between
from aisim_gui.spec.workload.workload import Workload

_LIST_KEY = "transactions"


def header_of(workload: Workload) -> dict[str, Any]:
    """Return the keys that go above `transactions`, with None for a key that is not set."""
    named = {"description": workload.description or None, "topology": workload.topology or None}
    return named | {"gpus": workload.gpus, "step": workload.step_header}


def edited_document(text: str, old: Workload, new: Workload, expands_aliases: bool) -> str:
    """Write the edits into the text that `old` was read from. The text must have LF line ends.

    An edit to an anchored value also changes the entries that use the anchor, unless `expands_aliases` is set.
    """
    edits = edits_between(old.entries, new.entries)
    opened = {edit.old_position for edit in edits if edit.old_position is not None and edit.changes}
    document = _Document(text, spans_of(text, opened))
    header = {key: value for key, value in header_of(new).items() if value != header_of(old)[key]}
    return document.edited(header, document.transactions(edits, new, expands_aliases))


class _Document:
    def __init__(self, text: str, root: Span) -> None:
        self._text, self._root, self._is_json = text, root, bool(JSON_START.match(text))
        self._key, self._list = root.pairs()[_LIST_KEY]
        self._entries = [member for member in self._list.members if member.scalar is None]
        self._items = items_of(text, self._list, after=self._key.end)

    def edited(self, header: Mapping[str, Any], transactions: tuple[int, str]) -> str:
        """Return the whole edited text. `transactions` is the result of the method of that name."""
        pairs = self._root.pairs()
        ranges = [
            (key.start, transactions[0] if name == _LIST_KEY else value.end) for name, (key, value) in pairs.items()
        ]
        members = self._members(self._root, header, above=_LIST_KEY)
        own = list(pairs).index(_LIST_KEY)
        members = [
            (old_position, transactions[1] if old_position == own else member) for old_position, member in members
        ]
        return self._splice(0, len(self._text), rebuilt(self._text, ranges, members, self._root.is_flow))

    def transactions(self, edits: list[EntryEdit], new: Workload, expands_aliases: bool) -> tuple[int, str]:
        """Return the offset where the old `transactions` list ends, and the text that replaces its key and list."""
        if not self._items:
            return self._first_transactions([edit.changes for edit in edits])
        members = []
        for position, edit in enumerate(edits):
            if edit.old_position is None:
                member = self._new_item(edit.changes, like=self._items[-1])
            elif expands_aliases and self._entries[edit.old_position].uses_anchors:
                item, data = self._items[edit.old_position], new.entries.written_at(position)
                member = self._new_item(data_of(new.entries.id_at(position), data), like=item)
                member = with_comments_of(self._text, item.start, item.end, member)
            else:
                member = self._changed_item(edit.old_position, edit.changes)
            members.append((edit.old_position, member))
        splice = rebuilt(self._text, [(item.start, item.end) for item in self._items], members, self._list.is_flow)
        end = max(splice[1], self._list.end)
        return end, self._splice(self._key.start, end, splice).rstrip()

    def _first_transactions(self, rows: list[Mapping[str, Any]]) -> tuple[int, str]:
        start, end = self._key.start, self._list.end
        if not rows:
            return end, self._text[start:end]
        new_line = f"\n{indent_at(self._text, start)}"
        if self._root.is_flow:
            items = ",".join(f"{new_line}  {self._value(row)}" for row in rows)
            written = f"{self._text[start : self._key.end]}: [{items}{new_line}]"
        else:
            end = line_end(self._text, end)
            written = f"{_LIST_KEY}:" + "".join(f"{new_line}  - {self._value(row)}" for row in rows)
        return end, with_comments_of(self._text, start, end, written)

    def _changed_item(self, old_position: int, changes: Mapping[str, Any]) -> str:
        item, entry = self._items[old_position], self._entries[old_position]
        if not changes or not entry.members:  # an alias has no keys of its own
            return self._text[item.start : item.end]
        ranges = [(key.start, value.end) for key, value in entry.pairs().values()]
        splice = rebuilt(self._text, ranges, self._members(entry, changes), entry.is_flow)
        return self._splice(item.start, item.end, splice)

    def _members(self, mapping: Span, changes: Mapping[str, Any], above: str = "") -> list[tuple[int | None, str]]:
        """Return (old position, text) for each key and value. New keys go above the key `above`, or else last."""
        pairs = mapping.pairs()
        added = {name: value for name, value in changes.items() if name not in pairs and value is not None}
        members: list[tuple[int | None, str]] = []
        for old_position, (name, (key, value)) in enumerate(pairs.items()):
            if name == above:
                members += [(None, pair) for pair in self._pairs(added)]
            if name is None or name not in changes:
                members.append((old_position, self._text[key.start : value.end]))
            elif changes[name] is not None:
                (written,) = self._pairs({name: changes[name]})
                members.append((old_position, with_comments_of(self._text, key.start, value.end, written)))
        return members if above else members + [(None, pair) for pair in self._pairs(added)]

    def _new_item(self, data: Mapping[str, Any], like: Span) -> str:
        model, indent = self._text[like.start : like.end], indent_at(self._text, like.start)
        if not self._list.is_flow:
            return "- " + (self._value(data) if like.is_flow else f"\n{indent}  ".join(self._pairs(data)))
        if not model.startswith("{\n"):
            return self._value(data)
        inner = model[1 : len(model) - len(model[1:].lstrip())]
        return "{" + ",".join(inner + pair for pair in self._pairs(data)) + f"\n{indent}}}"

    def _pairs(self, data: Mapping[str, Any]) -> Iterable[str]:
        return [self._value({key: value})[1:-1] for key, value in data.items()]

    def _value(self, data: Mapping[str, Any]) -> str:
        return dump_json(data) if self._is_json else dump_yaml(data, one_line=True).strip()

    def _splice(self, start: int, end: int, splice: tuple[int, int, str]) -> str:
        return self._text[start : splice[0]] + splice[2] + self._text[splice[1] : end]
