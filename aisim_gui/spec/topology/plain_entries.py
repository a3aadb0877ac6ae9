"""A fast path for the entries of a large flat file: a single node, or a single link between two named nodes.

An entry that needs expanding or has a mistake returns None, and the caller then uses the full reader.
"""

from collections.abc import Container
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import Coordinate
from aisim_gui.spec.topology.topology import Link, LinkSpec, Node, NodeSpec

SpecT = TypeVar("SpecT", NodeSpec, LinkSpec)

ID_RULE = "the id is not valid; use at most 1,000 characters, with no '->', and with text on both sides of each dot"
_CACHE_SIZE = 4096


def is_node_id(name: str) -> bool:
    return "->" not in name and len(name) <= 1000 and all(map(str.strip, name.split(".")))


class PlainEntries:
    def __init__(self) -> None:
        # Most entries have the same parameters as other entries, and can share one validated spec.
        self._spec = lru_cache(_CACHE_SIZE)(_spec)
        self._coordinate = lru_cache(_CACHE_SIZE)(TypeAdapter(Coordinate).validate_python)

    def node(self, key: str, written: Any) -> Node | None:
        if not isinstance(written, Record) or not is_node_id(name := key.strip()):
            return None
        values, position = written.copy(), None
        try:
            if isinstance(given := values.get("pos_mm"), list):
                x, y = given
                position = self._coordinate(x), self._coordinate(y)
                del values["pos_mm"]
            return Node(name, self._spec(NodeSpec, *values.items()), position, written)
        except (TypeError, ValueError):
            return None

    def link(self, written: Record, nodes: Container[str]) -> Link | None:
        values = written.copy()
        try:
            src, dst = values.pop("src"), values.pop("dst")
            if src == dst or src not in nodes or dst not in nodes or "$" in values.get("network", ""):
                return None
            return Link(src, dst, self._spec(LinkSpec, *values.items()), written)
        except (KeyError, TypeError, ValueError):
            return None


def _spec(model: type[SpecT], *items: tuple[str, Any]) -> Any:
    return model.model_validate(dict(items))
