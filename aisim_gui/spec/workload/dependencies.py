"""Resolving the ids in `after` to positions in the workload, and finding cycles."""

import graphlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np

from aisim_gui.spec.core.errors import Problems, quoted, suggestion
from aisim_gui.spec.core.record import Record

Names = tuple[str, ...]
Positions = tuple[int, ...]


def dependencies(
    ids: Sequence[str],
    after: Mapping[int, Names],
    written_at: Callable[[int], Record],
    groups: Mapping[str, range] = {},
    unchecked_under: Collection[str] = (),
) -> dict[int, Positions]:
    """Map each position in `after` to the positions that it waits for.

    Raises InputError for repeated ids, unknown ids and cycles. A name in `groups` stands for a range of positions. A
    name such as ID.3 is accepted without a check if ID is in `unchecked_under`.
    """
    if not after and _have_distinct_hashes(ids):
        return {}
    problems = Problems()
    positions = dict(zip(ids, count(), strict=False))
    if len(positions) < len(ids):
        positions = {}
        for position, name in enumerate(ids):
            if (first := positions.setdefault(name, position)) != position:
                where = f" on line {line}" if (line := written_at(first).line) else ""
                problems.add(
                    written_at(position).error("id", f"{quoted(name)} is already used{where}; choose another id")
                )
    # A generator's transactions share one tuple. This saves memory when one large generator waits for another.
    resolved: dict[Names, Positions] = {}
    # Every cycle has a forward reference. So a cycle must lie between the first transaction that makes a forward
    # reference and the last transaction that is the target of one.
    first, last = len(ids), -1
    for position, names in after.items():
        if names in resolved:
            continue
        if len(names) == 1 and (latest := positions.get(names[0], -1)) >= 0:
            resolved[names] = (latest,)
        else:
            parents: list[int] = []
            for name in names:
                if name in positions or name in groups:
                    parents += [positions[name]] if name in positions else groups[name]
                elif name.rpartition(".")[0] not in unchecked_under:
                    cause = f"no transaction has the id {quoted(name)}" + suggestion(name, chain(groups, positions))
                    problems.add(written_at(position).error("after", cause))
            resolved[names], latest = tuple(dict.fromkeys(parents)), max(parents, default=-1)
        if latest >= position:
            first, last = min(first, position), max(last, latest)
    if cycle := _find_cycle(
        {position: after[position] for position in range(first, last + 1) if position in after}, resolved
    ):
        listed = [ids[position] for position in cycle[:10]] + (["..."] if len(cycle) > 10 else [])
        path = " → ".join([*listed, listed[0]])
        cause = f"these transactions wait for each other in a cycle, so none can start: {path}; remove one of the waits"
        problems.add(written_at(cycle[0]).error("after", cause))
    problems.raise_if_any()
    return dict(zip(after, map(resolved.__getitem__, after.values()), strict=True))


def _have_distinct_hashes(ids: Sequence[str]) -> bool:
    """A set of a million ids would take three times as long, and far more memory."""
    hashes = np.sort(np.fromiter(map(hash, ids), np.int64, len(ids)))
    return not (hashes[1:] == hashes[:-1]).any()


def _find_cycle(after: Mapping[int, Names], resolved: Mapping[Names, Positions]) -> list[int]:
    waits_for: dict[object, Iterable[object]] = {position: [names] for position, names in after.items()}
    for names in dict.fromkeys(after.values()):
        waits_for[names] = [parent for parent in resolved[names] if parent in after]
    try:
        graphlib.TopologicalSorter(waits_for).prepare()
    except graphlib.CycleError as error:
        return [step for step in reversed(error.args[1][1:]) if isinstance(step, int)]
    return []
