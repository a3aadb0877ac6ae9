"""Turns one rank's Chakra execution trace into a graph of operations."""

import heapq
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from aisim_gui.formats.profiles.protobuf import Value, fields, numbers, varint
from aisim_gui.formats.profiles.rank_graph import RECEIVE, Message, RankGraph, copy_kind, copy_name, kernel_name
from aisim_gui.formats.profiles.torch_arguments import rank_list
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.profile import SEND, Kind
from aisim_gui.spec.system import MAX_GPUS
from aisim_gui.spec.workload.entry_reader import MAX_TRANSACTIONS

_METADATA, _LOAD, _STORE, _COMPUTE, _SEND, _RECEIVE, _COLLECTIVE = range(1, 8)
_COLLECTIVES = (
    *("all_reduce", "reduce", "all_gather", "gather", "scatter", "broadcast", "alltoall"),
    *("reduce_scatter", "reduce_scatter", "all_reduce"),  # the last is a barrier
)
_NUMBERS = frozenset(b"is_cpu_op comm_type comm_size comm_src comm_dst comm_tag tid stream".split())
_ZIGZAG_FIELDS = (15, 17)
_GROUP = re.compile(r'"pg_name":\s*"([^"]*)"[^{}]*?"ranks":\s*(\[[^\]]*\])(?:[^{}]*?"group_size":\s*(\d{1,6}))?')
_HOST_OPERATOR = re.compile(r"(aten|c10d|autograd)::(\w{1,60})", re.ASCII)
_NODES_BETWEEN_REPORTS = 5000
_LARGEST = 2**50
# Only to order a made-up trace's kernels, a communication is taken to move this many bytes in a ns.
_NOMINAL_GBS = 50


@dataclass(slots=True)
class _Node:
    id: int = 0
    name: str = ""
    type: int = 0
    duration_ns: int = 0
    after: list[int] = field(default_factory=list)
    numbers: dict[bytes, int] = field(default_factory=dict)
    group: str = ""
    inputs: bytes = b""

    @property
    def is_host(self) -> bool:
        return bool(self.numbers.get(b"is_cpu_op")) or self.type <= _METADATA

    @property
    def communicates(self) -> bool:
        return self.type >= _SEND and not self.is_host

    @property
    def stream(self) -> int | None:
        keys = (b"tid",) if self.is_host else (b"stream", b"tid")
        return next((self.numbers[key] for key in keys if key in self.numbers), None)


def read_chakra(content: bytearray, file: str, progress: Callable[[float], None]) -> RankGraph:
    """Read a trace. Its control dependencies describe the nesting of calls, and are left out. Raises InputError."""
    nodes = list(_nodes(content, file, progress))
    if not any(node.type > _METADATA for node in nodes):
        raise InputError(Problem(file, 0, "", "has no Chakra nodes that do work; convert or copy the trace again"))
    position_of = {node.id: position for position, node in enumerate(nodes)}
    if len(position_of) < len(nodes):
        raise InputError(Problem(file, 0, "id", "is the same for two nodes; convert the trace again"))
    graph, groups = RankGraph(eager_sends=True), dict[str, tuple[int, ...]]()
    missing = sum(name not in position_of for node in nodes for name in node.after)
    graph.oddities["Data dependencies that name no node, and are left out"] = missing
    for node in nodes:
        node.after = list({position_of[name]: None for name in node.after if name in position_of and name != node.id})
        for name, ranks, size in _GROUP.findall(node.inputs.decode(errors="replace").replace("\\", "")):
            groups[name] = rank_list(ranks) or tuple(range(min(int(size or 0), MAX_GPUS)))
    graph.world_size = max((max(ranks) + 1 for ranks in groups.values() if ranks), default=0)
    lanes = [_add(graph, node, groups) for node in nodes]
    last_in_lane: dict[int, int] = {}
    for row in _running_order(nodes, file):
        node = nodes[row]
        # A stream runs one thing at a time. Without a stream, communications share the links instead.
        if (node.stream is not None or not node.communicates) and node.type not in (_SEND, _RECEIVE):
            if (previous := last_in_lane.get(lanes[row])) is not None and previous not in node.after:
                graph.link(previous, row)
            last_in_lane[lanes[row]] = row
        for earlier in node.after:
            graph.link(earlier, row)
    untimed = sum(node.type in (_LOAD, _STORE, _COMPUTE) and not node.duration_ns for node in nodes)
    graph.oddities["Nodes without a duration, which take no time"] = untimed
    return graph


def _add(graph: RankGraph, node: _Node, groups: dict[str, tuple[int, ...]]) -> int:
    """Add a node's operation, and return its lane."""
    own, duration_ns = node.numbers, float(node.duration_ns)
    if node.is_host:
        operator = _HOST_OPERATOR.match(node.name)
        kind, name, lane_name = Kind.HOST, operator[2] if operator else "host", "thread"
    elif node.communicates:
        kind, name, lane_name = Kind.COMMUNICATION, "communication", "network"
    elif node.name.startswith(("Memcpy", "Memset")):
        kind, name, lane_name = copy_kind(node.name), copy_name(node.name), "compute"
    elif node.type == _COMPUTE:
        kind, name, lane_name = Kind.KERNEL, re.sub(r"(_[a-z]*\d+)+$", "", kernel_name(node.name)), "compute"
    else:
        kind, name, lane_name = Kind.MEMORY, "load" if node.type == _LOAD else "store", "memory"
    if node.stream is not None:
        lane_name = f"{'thread' if node.is_host else 'stream'} {node.stream}"
    lane = graph.lane(lane_name, node.is_host)
    row = graph.add(kind, lane, name or "kernel", math.nan, duration_ns or (math.nan if node.communicates else 0.0))
    if node.communicates and node.type == _COLLECTIVE:
        number, ranks = own.get(b"comm_type", 0), groups.get(node.group, ())
        kind_name = _COLLECTIVES[number] if number < len(_COLLECTIVES) else ""
        is_share = kind_name in ("all_gather", "gather")  # the size is that of the input
        graph.messages[row] = Message(kind_name, own.get(b"comm_size"), is_share, node.group, ranks)
    elif node.communicates:
        kind_name, peer = (SEND, own.get(b"comm_dst")) if node.type == _SEND else (RECEIVE, own.get(b"comm_src"))
        peer = peer if peer is not None and peer < MAX_GPUS else None
        graph.messages[row] = Message(kind_name, own.get(b"comm_size"), peer=peer, tag=own.get(b"comm_tag", 0))
    return lane


def _running_order(nodes: list[_Node], file: str) -> list[int]:
    """Sort the nodes after their dependencies: in the file's order if it has streams, and else the earliest first."""
    has_streams = any(node.stream is not None for node in nodes)
    waiting, ready_ns = [len(node.after) for node in nodes], [0.0] * len(nodes)
    followers: list[list[int]] = [[] for _ in nodes]
    for row, node in enumerate(nodes):
        for earlier in node.after:
            followers[earlier].append(row)
    ready, order = [(0.0, row) for row, count in enumerate(waiting) if not count], []
    while ready:
        start_ns, row = heapq.heappop(ready)
        order.append(row)
        length_ns = nodes[row].duration_ns or nodes[row].numbers.get(b"comm_size", 0) / _NOMINAL_GBS
        for later in followers[row]:
            waiting[later], ready_ns[later] = waiting[later] - 1, max(ready_ns[later], start_ns + length_ns)
            if not waiting[later]:
                heapq.heappush(ready, (0.0 if has_streams else ready_ns[later], later))
    if len(order) < len(nodes):
        stuck = next(node.id for node, count in zip(nodes, waiting, strict=True) if count)
        raise InputError(Problem(file, 0, "data_deps", f"form a cycle that holds up node {stuck}; remove one of them"))
    return order


def _nodes(content: bytearray, file: str, progress: Callable[[float], None]) -> Iterator[_Node]:
    at, count = 0, 0
    while at < len(content):
        if not count % _NODES_BETWEEN_REPORTS:
            progress(at / len(content))
        if count > MAX_TRANSACTIONS:
            cause = f"has more than {MAX_TRANSACTIONS:,} nodes, which is the limit; record fewer steps"
            raise InputError(Problem(file, 0, "", cause))
        try:
            length, first = varint(content, at)
            if first + length > len(content):
                raise EOFError
            message = bytes(content[first : first + length])
            if count:
                yield _node(message)
            elif any(number > 2 or isinstance(value, int) for number, value in fields(message)):
                raise ValueError("it does not start with Chakra's metadata")
        except (EOFError, IndexError, ValueError) as error:
            fault = "is cut off" if isinstance(error, EOFError) else "is damaged"
            cause = f"{fault} in node {count:,}, at byte {at:,}" if count else "is not a Chakra trace, or is cut off"
            raise InputError(Problem(file, 0, "", f"{cause}; convert or copy the trace again")) from None
        at, count = first + length, count + 1


def _node(message: bytes) -> _Node:
    node, inputs = _Node(), b""
    for number, value in fields(message):
        if number == 5:
            node.after += numbers(value)
        elif isinstance(value, int):
            if number == 1:
                node.id = value
            elif number == 3:
                node.type = value
            elif number == 7:
                node.duration_ns = value * 1000
        elif number == 2:
            node.name = value.decode(errors="replace")
        elif number == 8:
            inputs = value
        elif number == 10:
            name, found = _attribute(value)
            if name == b"pg_name":
                node.group = found.decode(errors="replace") if isinstance(found, bytes) else str(found)
            elif name in _NUMBERS and isinstance(found, int) and 0 <= found < _LARGEST:
                node.numbers[name] = found
    if node.type > _COLLECTIVE or node.duration_ns >= _LARGEST:
        raise ValueError("a type or a duration is out of range")
    node.inputs = inputs if b"pg_name" in inputs else b""
    return node


@lru_cache(4096)  # most attributes repeat from node to node
def _attribute(message: bytes) -> tuple[Value, Value]:
    name: Value = b""
    found: Value = 0
    for number, value in fields(message):
        if number == 1:
            name = value
        elif number > 2:
            found = (value >> 1) ^ -(value & 1) if number in _ZIGZAG_FIELDS and isinstance(value, int) else value
    return name, found
