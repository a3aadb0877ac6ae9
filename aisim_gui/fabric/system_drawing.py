"""Positions the nodes of a system's topology for drawing. These millimetres do not affect timing.

Switches and hosts are drawn as bars, so that each GPU's links run straight to them. A rack's servers face its switch
from above and below. Pods face the spines in the same way, each behind its leaves.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from aisim_gui.fabric.leaf_spine import LeafSpine
from aisim_gui.spec.topology.topology import Node, NodeSpec, Point

_COLUMN = 12.0  # one GPU
_SERVER_HEIGHT = 31.0
_SERVER_GAP = (7.0, 13.0)
_ASPECT = 2.6
_RACK_PITCH = (1.15, 1.4)  # as multiples of a rack's size
_MAX_PODS_IN_ONE_ROW = 4

_Box = tuple[Point, Point]  # centre and size


class _Server(NamedTuple):
    name: str
    gpus: int
    nics: int


def with_positions(nodes: dict[str, Node], network: LeafSpine | None, is_rack_one_domain: bool) -> dict[str, Node]:
    """Return the nodes with positions and sizes.

    Their ids must be [rack.]server.part, [rack.]switch, spine, or those of the network's switches.
    """
    counts: dict[str, list[int]] = {}
    for node in nodes.values():
        if node.spec.kind in ("gpu", "nic"):
            counts.setdefault(node.id.rpartition(".")[0], [0, 0])[node.spec.kind == "nic"] += 1
    racks: dict[str, list[_Server]] = {}
    for name, (gpus, nics) in counts.items():
        racks.setdefault(name[: name.rfind(".") + 1], []).append(_Server(name, gpus, nics))
    shape = _RackShape(next(iter(racks.values())), is_rack_one_domain)
    boxes = dict(_pod_boxes(racks, shape, network) if network else _flat_boxes(racks, shape))

    specs: dict[tuple[int, Point], NodeSpec] = {}
    placed = {}
    for node in nodes.values():
        (x, y), size = boxes[node.id]
        if (id(node.spec), size) not in specs:
            specs[id(node.spec), size] = node.spec.model_copy(update={"size_mm": size})
        placed[node.id] = node._replace(spec=specs[id(node.spec), size], pos_mm=(round(x, 3), round(y, 3)))
    return placed


class _RackShape:
    """The grid of a rack, which is taken from the first rack because that is full."""

    def __init__(self, servers: list[_Server], is_one_domain: bool) -> None:
        self._inward = -1 if is_one_domain and len(servers) > 1 else 1  # the side that links to the rack's switch
        self._across, self._down = _server_pitch(servers[0])
        self._rows_a_side = max(int(math.sqrt(len(servers) * self._across / self._down / _ASPECT) / 2), 1)
        self._columns = math.ceil(len(servers) / (2 * self._rows_a_side))
        self.width, self.bar = self._columns * self._across - _SERVER_GAP[0], min(4 + self._columns, 14.0)
        self.pitch = self.width * _RACK_PITCH[0], (2 * self._rows_a_side * self._down + self.bar) * _RACK_PITCH[1]

    def boxes(self, rack: str, servers: list[_Server], left: float, middle: float) -> Iterator[tuple[str, _Box]]:
        yield f"{rack}switch", ((left + self.width / 2, middle), (self.width, self.bar))
        for position, server in enumerate(servers):
            rows_out = position // self._columns - self._rows_a_side + 0.5
            centre_y = middle + rows_out * self._down + math.copysign(self.bar / 2 + 2, rows_out)
            x = left + position % self._columns * self._across
            yield from _server_boxes(server, (x, centre_y), rows_out * self._inward > 0)


def _flat_boxes(racks: dict[str, list[_Server]], shape: _RackShape) -> Iterator[tuple[str, _Box]]:
    """Place racks in a grid, above one spine."""
    across, down = shape.pitch
    columns = min(max(round(math.sqrt(len(racks) * _ASPECT * down / across)), 1), len(racks))
    for number, (rack, servers) in enumerate(racks.items()):
        yield from shape.boxes(rack, servers, number % columns * across, number // columns * down)
    width = (columns - 1) * across + shape.width
    yield "spine", ((width / 2, (math.ceil(len(racks) / columns) - 0.45) * down), (width, shape.bar))


def _pod_boxes(racks: dict[str, list[_Server]], shape: _RackShape, network: LeafSpine) -> Iterator[tuple[str, _Box]]:
    """Place the spines in a row, and the pods in a row below them. Many pods take a second row, above."""
    has_racks = "" not in racks
    across, down = shape.pitch if has_racks else _server_pitch(racks[""][0])
    gap = across - shape.width if has_racks else _SERVER_GAP[0]
    cells = _cells(racks, network)
    sides = 1 if len(cells) <= _MAX_PODS_IN_ONE_ROW else 2
    in_row, most = math.ceil(len(cells) / sides), max(len(units) for units, _ in cells)
    columns = min(max(round(math.sqrt(2 * _ASPECT * most * sides * down / (in_row * across))), 1), most)
    columns = math.ceil(most / math.ceil(most / columns))
    cell_width = columns * across - gap
    cell_pitch = cell_width + gap * (1 if columns == 1 else 3)
    width = (in_row - 1) * cell_pitch + cell_width
    height, reach = max(width / 32, 8.0), max(width / 11, 30.0)
    yield from _row_boxes(network.spines, width * 0.05, width * 0.9, 0.0, height)
    for number, (units, leaves) in enumerate(cells):
        left, way = number % in_row * cell_pitch, -1 if sides == 2 and number < in_row else 1
        yield from _row_boxes(leaves, left, cell_width, way * reach, height)
        start = reach * 1.6
        for position, (rack, servers) in enumerate(units):
            x, y = left + position % columns * across, way * (start + (position // columns + 0.5) * down)
            yield from shape.boxes(rack, servers, x, y) if has_racks else _server_boxes(servers[0], (x, y), way > 0)


def _cells(
    racks: dict[str, list[_Server]], network: LeafSpine
) -> list[tuple[list[tuple[str, list[_Server]]], list[str]]]:
    """Group the racks, or else the servers, with the leaves of the pods that start among them."""
    units = [("", [server]) for server in racks[""]] if "" in racks else list(racks.items())
    cells: list[tuple[list[tuple[str, list[_Server]]], list[str]]] = []
    before, per_pod = 0, network.node.servers_per_leaf
    for unit in units:
        after = before + len(unit[1])
        if pods := network.pods[-(-before // per_pod) : -(-after // per_pod)]:
            cells.append(([], [leaf for pod in pods for leaf in pod]))
        cells[-1][0].append(unit)
        before = after
    return cells


def _row_boxes(names: list[str], left: float, width: float, y: float, height: float) -> Iterator[tuple[str, _Box]]:
    """Spread switches along a row. They are too short to be bars, so their links fan out from their centres."""
    for index, name in enumerate(names):
        pitch = width / len(names)
        own = min(pitch * 0.88, height * 3)
        yield name, ((left + (index + 0.5) * pitch, y), (own, min(height, own * 0.6)))


def _server_pitch(server: _Server) -> Point:
    return server.gpus * _COLUMN + _SERVER_GAP[0], _SERVER_HEIGHT + _SERVER_GAP[1]


def _server_boxes(server: _Server, left_middle: Point, mirrored: bool) -> Iterator[tuple[str, _Box]]:
    (name, gpus, nics), (left, middle), way = server, left_middle, -1 if mirrored else 1
    width = gpus * _COLUMN
    yield f"{name}.switch", ((left + width / 2, middle - 13.5 * way), (width - 1, 4.0))
    yield f"{name}.host", ((left + width / 2, middle + 13.5 * way), (width - 1, 4.0))
    aside, port_size = (2.85, (5.3, 4.0)) if nics else (0.0, (8.0, 4.0))
    for index in range(gpus):
        x = left + (index + 0.5) * _COLUMN
        yield f"{name}.gpu{index}", ((x, middle - 3.5 * way), (11.0, 8.0))
        yield f"{name}.nvlink{index}", ((x, middle - 9.5 * way), (8.0, 2.0))
        yield f"{name}.pcie{index}", ((x - aside, middle + 6 * way), port_size)
    for index in range(nics):
        column = ((2 * index + 1) * gpus - 1) // (2 * nics)  # the middle one of the GPUs that share it
        yield f"{name}.nic{index}", ((left + (column + 0.5) * _COLUMN + aside, middle + 6 * way), port_size)
