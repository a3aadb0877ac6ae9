"""A short cut for the entries that make up a large flat file: one node, or one link between two named nodes.

Whatever needs working out or has a mistake gives None, and is left to the full reader.
"""

from collections.abc import Container
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Coordinate
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec

SpecT = TypeVar("SpecT", NodeSpec, LinkSpec)

_KEPT = 4096


def is_node_id(name: str) -> bool:
    return "->" not in name and len(name) <= 1000 and all(map(str.strip, name.split(".")))


class PlainEntries:
    def __init__(self) -> None:
        # Most entries repeat the figures of others, and then share their spec.
        self._spec = lru_cache(_KEPT)(_spec)
        self._coordinate = lru_cache(_KEPT)(TypeAdapter(Coordinate).validate_python)

    def node(self, key: str, written: Any) -> Node | None:
        if not isinstance(written, Record) or not is_node_id(name := key.strip()):
            return None
        figures, position = written.copy(), None
        try:
            if isinstance(given := figures.get("pos_mm"), list):
                x, y = given
                position = self._coordinate(x), self._coordinate(y)
                del figures["pos_mm"]
            return Node(name, self._spec(NodeSpec, *figures.items()), position, written)
        except (TypeError, ValueError):
            return None

    def link(self, written: Record, nodes: Container[str]) -> Link | None:
        figures = written.copy()
        try:
            src, dst = figures.pop("src"), figures.pop("dst")
            if src == dst or src not in nodes or dst not in nodes or "$" in figures.get("network", ""):
                return None
            return Link(src, dst, self._spec(LinkSpec, *figures.items()), written)
        except (KeyError, TypeError, ValueError):
            return None


def _spec(model: type[SpecT], *items: tuple[str, Any]) -> Any:
    return model.model_validate(dict(items))
