"""Explains a deadlock that has happened, or a circle of channels in which one could."""

from collections.abc import Sequence

from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.routing.dependencies import find_cycle
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_time

_NODES_NAMED = 8


class DeadlockError(InputError):
    """The error raised when packets can never move again. `links` names the links of the circle, in order."""

    links: tuple[str, ...] = ()
    time_ns = 0.0


def deadlocked_ports(network: Network) -> list[int]:
    edges = ((vc, other) for vc, others in network.awaited_vcs().items() for other in others)
    return [vc // network.vc_stride for vc in find_cycle(edges)]


def deadlock_error(fabric: Fabric, ports: Sequence[int], time_ns: float, classes_needed: int) -> DeadlockError:
    cause = f"the packets deadlock at {format_time(time_ns)}, because each waits for a buffer that the next one holds"
    error = DeadlockError(Problem(fabric.topology.name, 0, "", f"{cause}: {_circle(fabric, ports, classes_needed)}"))
    error.links, error.time_ns = tuple(fabric.names[port] for port in ports), time_ns
    return error


def deadlock_warning(fabric: Fabric, ports: Sequence[int], classes_needed: int) -> str:
    return (
        f"These routes can deadlock, because their links wait for each other: {_circle(fabric, ports, classes_needed)}."
    )


def _circle(fabric: Fabric, ports: Sequence[int], classes_needed: int) -> str:
    nodes = [fabric.names[fabric.hops[port].start] for port in ports]
    shown = nodes if len(nodes) <= _NODES_NAMED else [*nodes[: _NODES_NAMED - 1], "…"]
    return " → ".join([*shown, *nodes[:1]]) + f"; set vcs to {max(classes_needed, 2)} or more"
