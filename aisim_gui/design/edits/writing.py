"""Writing added, removed, moved, changed and renamed parts into a topology's text."""

import glob
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from aisim_gui.design.edits.corrections import corrections, key_of
from aisim_gui.design.edits.peers import keys_like
from aisim_gui.design.edits.source import CHANGES, END_KEYS, Entry, Source, patterns_in
from aisim_gui.spec.core.errors import InputError, quoted
from aisim_gui.spec.core.record import Record, entry_of
from aisim_gui.spec.core.validation import record_in, records_in
from aisim_gui.spec.files.yaml_edits import NotInPlaceError
from aisim_gui.spec.files.yaml_outline import KeyPath, Outline
from aisim_gui.spec.topology.memories import GROUP_SECTIONS
from aisim_gui.spec.topology.overrides import (
    ADD,
    ALIKE,
    POSITION,
    SHIFT,
    Change,
    links_matching,
    nodes_matching,
    shifted,
    with_change,
)
from aisim_gui.spec.topology.topology import Link, Node, Point, matching


def with_parts(
    source: Source,
    nodes: Sequence[Node] = (),
    links: Sequence[Link] = (),
    instances: Mapping[str, dict[str, Any]] | None = None,
    controllers: Mapping[str, list[str]] | None = None,
) -> Source:
    """Add nodes and links. Each gets an entry, unless one of the new template `instances` makes it.

    A new node joins any interleaved memory whose glob matches it. It shares no controller but the new `controllers`.
    """
    topology, new_ids = source.topology, [node.id for node in nodes]
    wanted = replace(
        topology, nodes=topology.nodes | {node.id: node for node in nodes}, links=[*topology.links, *links]
    )
    made = source.with_nodes(dict(instances)) if instances else replace(topology, nodes={}, links=[])
    made_links = set(map(key_of, made.links))

    def draft(outline: Outline) -> None:
        _rewrite_ends(source, outline, lambda pattern: _spelt_out(source, pattern, new_ids))
        _rewrite_groups(source, outline, "controllers", lambda pattern: _spelt_out(source, pattern, new_ids))
        for name, ports in (controllers or {}).items():
            outline.set(("controllers", name), {"among": ports})
        for name, keys in (instances or {}).items():
            outline.set(("nodes", name), keys)
        for node in nodes:
            if node.id not in made.nodes:
                keys = keys_like(source, node) | ({POSITION: node.pos_mm} if node.pos_mm else {})
                outline.set(("nodes", node.id), dict(sorted(keys.items(), key=lambda item: item[0] == "size_mm")))
        for link in links:
            if key_of(link) not in made_links:
                outline.append(("links",), {"src": link.src, "dst": link.dst} | keys_like(source, link))

    return source.rewritten(wanted, partial(source.after, draft))


def with_link_restored(source: Source, src: str, dst: str) -> Source | None:
    """Bring back a link that one line of `changes` removes or fails. Return None if there is no such line."""
    names = f"{src}->{dst}", f"{dst}->{src}"

    def is_cut(change: Change) -> bool:
        return change.target in names and change.key in ("removed", "failed")

    with suppress(InputError, NotInPlaceError):
        if any(map(is_cut, source.changes)):
            restored = source.after(lambda outline: source.drop_changes(outline, is_cut))
            return restored if len(restored.topology.links) == len(source.topology.links) + 1 else None
    return None


def without_parts(source: Source, ids: Collection[str], links: Collection[Link]) -> Source:
    """Remove nodes, with their links, and these other links."""
    topology, gone, cut = source.topology, set(ids), set(map(key_of, links))
    if not (nodes := {name: node for name, node in topology.nodes.items() if name not in gone}):
        raise source.error("a topology needs at least one node; add another before removing these")
    kept = [link for link in topology.links if gone.isdisjoint((link.src, link.dst)) and key_of(link) not in cut]
    cut = set(map(key_of, topology.links)) - set(map(key_of, kept))
    kept_keys = set(map(key_of, kept))
    added_names = {ADD + name for name in gone} | {ADD + name for link in links for *_, name in link.directions()}

    def draft(removes_nodes: bool, outline: Outline) -> None:
        vanished: set[str] = set()
        for entry in _filled_by(source, gone) if removes_nodes else ():
            outline.remove(entry.path)
            vanished.update(entry.nodes)
        for path, written, made in source.link_entries():
            doomed = [key_of(link) in cut or link.src in vanished or link.dst in vanished for link in made]
            if not any(doomed):
                continue
            if kept_keys.isdisjoint(map(key_of, made)):
                outline.remove(path)
            elif removes_nodes:
                left = [link for link, is_doomed in zip(made, doomed, strict=True) if not is_doomed]
                _prune_ends(source, outline, path, written, left)
        remaining = source.unchanged.nodes.keys() - vanished
        for section in GROUP_SECTIONS:
            _rewrite_groups(source, outline, section, lambda pattern: [pattern] * bool(matching(pattern, remaining)))
        source.drop_changes(outline, lambda change: change.target in added_names)

    attempts = (partial(source.after, partial(draft, removes_nodes)) for removes_nodes in (True, False))
    return source.rewritten(replace(topology, nodes=nodes, links=kept), *attempts)


def with_nodes_moved(source: Source, ids: Collection[str], by_mm: Point) -> Source:
    topology = source.topology
    wanted = replace(topology, nodes=topology.nodes | {name: shifted(topology.nodes[name], by_mm) for name in ids})

    def draft(outline: Outline) -> None:
        others = set(ids)
        for entry in _filled_by(source, ids, lambda entry: "$" not in str(entry.written.get(POSITION))):
            x, y = entry.placement.pos_mm or (0, 0)
            outline.set((*entry.path, POSITION), (round(x + by_mm[0], 9), round(y + by_mm[1], 9)))
            others.difference_update(entry.nodes)
        # One new line will say how far each of the others has moved in all.
        source.drop_changes(outline, lambda change: change.key == SHIFT and _targets_only(source, change, others))

    return source.rewritten(wanted, partial(source.after, draft))


def with_parameter(source: Source, ids: Collection[str], links: Collection[Link], change: Record) -> Source:
    """Set the one key of `change` on nodes and links. An entry takes the value if all its parts do."""
    topology, ((key, value),) = source.topology, change.items()
    nodes = {node.id: node for node in with_change((topology.nodes[name] for name in ids), change)}
    changed = {key_of(link): link for link in with_change(links, change)}
    every_link = [changed.get(key_of(link), link) for link in topology.links]
    wanted = replace(topology, nodes=topology.nodes | nodes, links=every_link)

    def is_replaced(earlier: Change) -> bool:
        if earlier.key != key or "->" not in earlier.target:
            return earlier.key == key and _targets_only(source, earlier, nodes.keys())
        matched = {key_of(topology.links[index]) for index in links_matching(topology, earlier.target)}
        return bool(matched) and matched <= changed.keys()

    def draft(outline: Outline) -> None:
        for entry in _filled_by(source, ids, lambda entry: entry.template is None):
            outline.set((*entry.path, key), value)
        others = {id(entry_of(link.written)) for link in topology.links if key_of(link) not in changed}
        for path, written, made in source.link_entries() if links else ():
            if id(written) not in others and any(key_of(link) in changed for link in made):
                outline.set((*path, key), value)
        source.drop_changes(outline, is_replaced)

    return source.rewritten(wanted, partial(source.after, draft))


def with_name(source: Source, old: str, new: str) -> Source:
    """Rename a node or a template instance that has its own top-level entry, and every reference to it."""
    topology = source.topology
    if not any(entry.path == ("nodes", old) and entry.placement.shape is None for entry in source.entries):
        raise source.error(f"{quoted(old)} takes its name from a template, a count or a grid; rename that in the YAML")

    def renamed(name: str) -> str:
        return new + name[len(old) :] if name == old or name.startswith(f"{old}.") else name

    def renamed_pattern(pattern: str) -> list[str]:
        ids = source.unchanged.nodes
        direct = glob.escape(new) + pattern[len(old) :] if pattern not in ids and renamed(pattern) != pattern else None
        expected = list(map(renamed, matching(pattern, ids)))
        if pattern in ids:
            return expected
        return [direct or pattern] if matching(direct or pattern, list(map(renamed, ids))) == expected else expected

    def draft(outline: Outline) -> None:
        for entry in source.entries:
            if len(entry.path) == 2 and renamed(key := str(entry.path[1])) != key:
                outline.rename(entry.path, renamed(key))
        _rewrite_ends(source, outline, renamed_pattern)
        for section in GROUP_SECTIONS:
            _rewrite_groups(source, outline, section, renamed_pattern)
        for index, rule in enumerate(records_in(source.document, "head_latency")):
            for key in rule.keys() & END_KEYS:
                if renamed(rule[key]) != rule[key]:
                    outline.set(("head_latency", index, key), renamed(rule[key]))
        for index, change in enumerate(source.changes):
            ends, mark, link_id = (bare := change.target.lstrip(ADD + ALIKE)).partition("#")
            target = change.target.removesuffix(bare) + "->".join(map(renamed, ends.split("->"))) + mark + link_id
            if target != change.target:
                outline.set((CHANGES, index), str(replace(change, target=target)))

    nodes = {renamed(name): node._replace(id=renamed(name)) for name, node in topology.nodes.items()}
    links = [link._replace(src=renamed(link.src), dst=renamed(link.dst)) for link in topology.links]
    with suppress(InputError, NotInPlaceError):
        if not corrections((result := source.after(draft)).topology, replace(topology, nodes=nodes, links=links)):
            return result
    raise source.error(f"a glob or an alias depends on the name {quoted(old)}; rename it in the YAML")


def _filled_by(
    source: Source, ids: Collection[str], suits: Callable[[Entry], bool] = lambda _: True
) -> Iterator[Entry]:
    """Yield the outermost entries whose nodes, other than those already removed, are all among `ids`."""
    left, present = set(ids), source.topology.nodes
    for entry in source.entries:
        if (nodes := [name for name in entry.nodes if name in present]) and left.issuperset(nodes) and suits(entry):
            left.difference_update(nodes)
            yield entry


def _targets_only(source: Source, change: Change, ids: Collection[str]) -> bool:
    matched = nodes_matching(source.topology, change.target)
    return bool(matched) and all(name in ids for name in matched)


def _spelt_out(source: Source, pattern: str, new_ids: Collection[str]) -> list[str]:
    """Replace a glob that would match a new id by the ids that it matches now."""
    return matching(pattern, source.unchanged.nodes) if matching(pattern, new_ids) else [pattern]


def _rewrite_ends(source: Source, outline: Outline, replacement: Callable[[str], list[str]]) -> None:
    """Replace each id or glob in the file's top-level links."""
    for index, written in enumerate(records_in(source.document, "links")):
        for key in END_KEYS:
            patterns = patterns_in(written, key)
            if (new := [each for pattern in patterns for each in replacement(pattern)]) != patterns:
                outline.set(("links", index, key), new if len(new) > 1 else new[0])


def _rewrite_groups(source: Source, outline: Outline, section: str, replacement: Callable[[str], list[str]]) -> None:
    """Replace each id or glob under `memories` or `controllers`. A group that is left with none is removed."""
    groups = record_in(source.document, section)
    old = {name: patterns_in(record_in(groups, name), "among") for name in groups}
    new = {name: [each for pattern in patterns for each in replacement(pattern)] for name, patterns in old.items()}
    if new and not any(new.values()):
        outline.remove((section,))
        return
    for name, patterns in new.items():
        if not patterns:
            outline.remove((section, name))
        elif patterns != old[name]:
            outline.set((section, name, "among"), patterns if len(patterns) > 1 else patterns[0])


def _prune_ends(source: Source, outline: Outline, path: KeyPath, written: Record, left: list[Link]) -> None:
    """Drop the listed ids and globs of a link entry that none of its remaining links uses."""
    template = path[1] if len(path) > 2 else None
    copies = [copy for entry in source.entries if entry.template == template for copy in entry.copies]
    scopes = [f"{copy.name}." for copy in copies] if template else [""]
    for key in END_KEYS:
        if len(patterns := patterns_in(written, key)) > 1:
            ends = {end for link in left for end in ((link.src, link.dst) if key == "among" else [getattr(link, key)])}
            relative = {end.removeprefix(scope) for scope in scopes for end in ends if end.startswith(scope)}
            for index, pattern in enumerate(patterns):
                if not matching(pattern, relative):
                    outline.remove((*path, key, index))
