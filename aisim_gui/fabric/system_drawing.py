"""Positions the nodes of a system's topology for drawing. These millimetres do not affect timing.

Switches and hosts are drawn as bars, so that each GPU's links run straight to them. A rack's servers face its switch
from above and below.
"""

import math

from aisim_gui.spec.topology.topology import Node, NodeSpec, Point

_COLUMN = 12.0  # one GPU
_SERVER_HEIGHT = 31.0
_SERVER_GAP = (7.0, 13.0)
_RACK_ASPECT = 2.6

_Box = tuple[Point, Point]  # centre and size


def with_positions(nodes: dict[str, Node], gpus_per_server: int) -> dict[str, Node]:
    """Return the nodes with positions and sizes. Their ids must be [rack.]server.part, [rack.]switch or spine."""
    servers_by_rack: dict[str, list[str]] = {}
    gpus: dict[str, int] = {}
    for node in nodes.values():
        if node.spec.kind == "gpu":
            server = node.id.rpartition(".")[0]
            if server not in gpus:
                servers_by_rack.setdefault(server[: server.rfind(".") + 1], []).append(server)
            gpus[server] = gpus.get(server, 0) + 1
    has_nics = any(node.spec.kind == "nic" for node in nodes.values())
    max_servers = max(map(len, servers_by_rack.values()))
    across, down = min(gpus_per_server, max(gpus.values())) * _COLUMN + _SERVER_GAP[0], _SERVER_HEIGHT + _SERVER_GAP[1]
    rows_a_side = max(int(math.sqrt(max_servers * across / down / _RACK_ASPECT) / 2), 1)
    columns = math.ceil(max_servers / (2 * rows_a_side))
    rack_width, bar = columns * across - _SERVER_GAP[0], min(4 + columns, 14.0)
    rack_pitch = rack_width * 1.15, (2 * rows_a_side * down + bar) * 1.4
    rack_columns = max(round(math.sqrt(len(servers_by_rack) * _RACK_ASPECT * rack_pitch[1] / rack_pitch[0])), 1)
    rack_columns = min(rack_columns, len(servers_by_rack))

    boxes: dict[str, _Box] = {}
    for number, (rack, servers) in enumerate(servers_by_rack.items()):
        left, middle = number % rack_columns * rack_pitch[0], number // rack_columns * rack_pitch[1]
        boxes[f"{rack}switch"] = (left + rack_width / 2, middle), (rack_width, bar)
        for position, server in enumerate(servers):
            rows_out = position // columns - rows_a_side + 0.5
            centre_y = middle + rows_out * down + math.copysign(bar / 2 + 2, rows_out)
            boxes |= _server_boxes(
                server, gpus[server], (left + position % columns * across, centre_y), rows_out > 0, has_nics
            )
    spine_width = (rack_columns - 1) * rack_pitch[0] + rack_width
    spine_y = (math.ceil(len(servers_by_rack) / rack_columns) - 0.45) * rack_pitch[1]
    boxes["spine"] = (spine_width / 2, spine_y), (spine_width, bar)

    specs: dict[tuple[int, Point], NodeSpec] = {}
    placed = {}
    for node in nodes.values():
        (x, y), size = boxes[node.id]
        if (id(node.spec), size) not in specs:
            specs[id(node.spec), size] = node.spec.model_copy(update={"size_mm": size})
        placed[node.id] = node._replace(spec=specs[id(node.spec), size], pos_mm=(round(x, 3), round(y, 3)))
    return placed


def _server_boxes(name: str, gpus: int, left_middle: Point, mirrored: bool, has_nics: bool) -> dict[str, _Box]:
    (left, middle), way = left_middle, -1 if mirrored else 1
    width = gpus * _COLUMN
    boxes: dict[str, _Box] = {
        f"{name}.switch": ((left + width / 2, middle - 13.5 * way), (width - 1, 4.0)),
        f"{name}.host": ((left + width / 2, middle + 13.5 * way), (width - 1, 4.0)),
    }
    aside, port_size = (2.85, (5.3, 4.0)) if has_nics else (0.0, (8.0, 4.0))
    for index in range(gpus):
        x = left + (index + 0.5) * _COLUMN
        boxes[f"{name}.gpu{index}"] = (x, middle - 3.5 * way), (11.0, 8.0)
        boxes[f"{name}.nvlink{index}"] = (x, middle - 9.5 * way), (8.0, 2.0)
        boxes[f"{name}.pcie{index}"] = (x - aside, middle + 6 * way), port_size
        boxes[f"{name}.nic{index}"] = (x + aside, middle + 6 * way), port_size
    return boxes
