"""The nodes of a chip by the role that they play in a workload, and short globs that match them."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, product

from aisim_gui.design.chip import Chip
from aisim_gui.spec.mapping import matching_pes
from aisim_gui.spec.topology.kinds import MEMORY_KINDS, NODE_KINDS
from aisim_gui.spec.topology.topology import is_glob, matching
from aisim_gui.viewmodel.workload.fields import Field, names_in

_MAX_COMPLETIONS = 200
_MAX_GLOBS = 4
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class NodeSet:
    """Nodes, in the chip's order, and the ids or globs that match exactly those nodes."""

    ids: Sequence[str] = ()
    patterns: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def written(self) -> str | list[str]:
        return self.patterns[0] if len(self.patterns) == 1 else list(self.patterns)


class NodeRoles:
    def __init__(self, chip: Chip) -> None:
        self.chip, self._nodes = chip, chip.topology.nodes
        self._by_kind: dict[str, NodeSet] = {}
        self._counts: dict[tuple[str, str], int | None] = {}  # matching a glob is slow on a large chip

    def of_kind(self, kind: str) -> NodeSet:
        if kind not in self._by_kind:
            names = self.chip.fabric.names
            self._by_kind[kind] = self._set_of([names[at] for at in self.chip.fabric.nodes_of_kind.get(kind, ())])
        return self._by_kind[kind]

    @property
    def accelerators(self) -> NodeSet:
        return self.of_kind(self.chip.fabric.accelerator_kind)

    @cached_property
    def senders(self) -> NodeSet:
        """The DMA engines or GPUs. A chip with neither sends from its other end points, or else from any node."""
        ends = (name for name, node in self._nodes.items() if not node.spec.forwards)
        return self.accelerators or self.of_kind("pe_dma") or self._set_of(list(ends) or list(self._nodes))

    @property
    def receivers(self) -> NodeSet:
        """Where traffic between tiles ends: in their SRAMs if each sender has one, and otherwise at the senders."""
        return srams if len(srams := self.of_kind("sram")) == len(self.senders) > 1 else self.senders

    @property
    def memories(self) -> NodeSet:
        return self.of_kind("hbm") or self.of_kind("sram")

    @property
    def sender_noun(self) -> str:
        if self.accelerators or not (dmas := self.of_kind("pe_dma")):
            return self.chip.fabric.accelerator_noun if self.accelerators else "node"
        return "tile" if self.chip.has_tiles or "tile" in dmas.ids[0] else "PE"

    @property
    def memory_noun(self) -> str:
        return "SRAM" if self.memories and not self.of_kind("hbm") else "HBM"

    def part_of(self, nodes: NodeSet, suits: Callable[[int], bool]) -> NodeSet:
        """Return the most of these nodes whose count `suits`, as one glob if there is such a glob."""
        if suits(len(nodes)) or not nodes:
            return nodes
        most, inside = next(filter(suits, range(len(nodes), 0, -1)), 0), set(nodes.ids)
        found = (NodeSet(matching(pattern, self._nodes), [pattern]) for pattern in _globs_around(nodes.ids[0]))
        fitting = [each for each in found if suits(len(each)) and 8 * len(each) > most and inside.issuperset(each.ids)]
        return max(fitting, key=len, default=NodeSet(nodes.ids[:most], nodes.ids[:most]))

    def options(self, field: Field, is_single: bool) -> list[str]:
        """List what to offer for a field before anything is typed. `is_single` leaves out the globs."""
        kinds = {"pes": ("pe_dma",), "memories": MEMORY_KINDS}.get(field.names) or sorted(
            NODE_KINDS, key=lambda kind: NODE_KINDS[kind].forwards + 2 * (kind == "pe_cpu") - NODE_KINDS[kind].sends
        )
        sets = list(filter(None, map(self.of_kind, kinds)))
        globs = [] if is_single else [", ".join(each.patterns) for each in sets if len(each.patterns) <= _MAX_GLOBS]
        nearest = [kind for kind in MEMORY_KINDS if field.names == "memories" and self.of_kind(kind)]
        ids = (name for each in sets for name in each.ids[: _MAX_COMPLETIONS // 2])
        return list(dict.fromkeys(islice(chain(self._interleaved(field), globs, nearest, ids), 2 * _MAX_COMPLETIONS)))

    def completions(self, field: Field, typed: str, is_single: bool) -> list[str]:
        """List the ids that contain the typed words, or that match a typed glob, after globs for such ids."""
        if is_glob(typed):
            return [typed, *matching(typed, self._nodes)[:_MAX_COMPLETIONS]]
        words = typed.lower().split()
        names = self.chip.place_names.holding(words, _MAX_COMPLETIONS) if words else []
        ids = [name for name in names if "->" not in name]
        globs = [] if is_single or typed in self._nodes else [_NUMBER.sub("*", glob.escape(name)) for name in ids]
        memories = (name for name in self._interleaved(field) if all(word in name.lower() for word in words))
        return list(dict.fromkeys([*memories, *list(dict.fromkeys(globs))[:_MAX_GLOBS], *ids]))

    def count(self, field: Field, text: str) -> int | None:
        """Count the nodes or PEs that a field's globs and ids match. Return None for one plain id, or for none."""
        if (key := (field.names, text)) not in self._counts:
            self._counts[key] = self._count(field, text)
        return self._counts[key]

    def _count(self, field: Field, text: str) -> int | None:
        patterns = names_in(text)
        if len(patterns) < 2 and not is_glob(text):
            return None
        if field.names != "pes":
            named = set(patterns).intersection(self._interleaved(field))
            return len({name for pattern in patterns for name in matching(pattern, self._nodes)} | named)
        return len({pe for pattern in patterns for pe in matching_pes(pattern, self._pes, self._nodes)})

    def _interleaved(self, field: Field) -> list[str]:
        return list(self.chip.topology.memories) if field.names == "ends" else []

    @cached_property
    def _pes(self) -> dict[str, None]:
        return dict.fromkeys(name.rpartition(".")[0] or name for name in self.of_kind("pe_dma").ids)

    def _set_of(self, ids: list[str]) -> NodeSet:
        """Find globs for these nodes. The loosest come first, since they also suit a chip that is grouped otherwise."""
        if len(ids) < 2:
            return NodeSet(ids, ids)
        _, dot, leaf = glob.escape(ids[0]).rpartition(".")
        stem = leaf.rstrip("0123456789")
        shapes = list(dict.fromkeys(_NUMBER.sub("*", glob.escape(name)) for name in ids))
        for patterns in ([f"*{dot}{leaf}"], [f"*{stem}*"], shapes[:_MAX_GLOBS]):
            if {name for pattern in patterns for name in matching(pattern, self._nodes)} == set(ids):
                return NodeSet(ids, patterns)
        return NodeSet(ids, ids)


@lru_cache(1)
def roles_of(chip: Chip) -> NodeRoles:
    return NodeRoles(chip)


def _globs_around(name: str) -> Iterator[str]:
    """Yield the globs that keep some of the numbers in an id, and leave the others open."""
    texts, numbers = _NUMBER.split(glob.escape(name)), _NUMBER.findall(name)
    forms = [(number, "*", "?") if at < 3 else (number,) for at, number in enumerate(numbers)]
    for chosen in product(*forms):
        yield "".join(chain.from_iterable(zip(texts, (*chosen, ""), strict=True)))
