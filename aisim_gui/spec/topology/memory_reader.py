"""Reading a topology's `memories` and `controllers`, once its nodes are known."""

from typing import TypeVar

from aisim_gui.spec.core.errors import Problems, quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in, validate
from aisim_gui.spec.topology.link_patterns import no_such_node
from aisim_gui.spec.topology.memories import Controller, InterleavedMemory
from aisim_gui.spec.topology.parameters import Parameters, substituted
from aisim_gui.spec.topology.topology import Node, matching, matching_any

GroupT = TypeVar("GroupT", Controller, InterleavedMemory)


def read_memories(document: Record, parameters: Parameters, nodes: dict[str, Node]) -> dict[str, InterleavedMemory]:
    memories = _read_groups(InterleavedMemory, record_in(document, "memories"), parameters, nodes)
    if name := next((name for name in memories if name in nodes), None):
        raise record_in(document, "memories").error(name, "is also the id of a node; give the memory another name")
    return memories


def read_controllers(document: Record, parameters: Parameters, nodes: dict[str, Node]) -> dict[str, Controller]:
    section, owners = record_in(document, "controllers"), dict[str, str]()
    controllers = _read_groups(Controller, section, parameters, nodes)
    for name, controller in controllers.items():
        for port in matching_any(controller.among, nodes):
            if (owner := owners.setdefault(port, name)) != name:
                cause = f"{quoted(port)} is already a port of {quoted(owner)}; give each port one controller"
                raise record_in(section, name).error("among", cause)
            if nodes[port].spec.bw_gbs is None:
                cause = f"{quoted(port)} has no bw_gbs; give each port the controller's bandwidth"
                raise record_in(section, name).error("among", cause)
    return controllers


def _read_groups(
    model: type[GroupT], section: Record, parameters: Parameters, nodes: dict[str, Node]
) -> dict[str, GroupT]:
    problems, groups = Problems(), {}
    for name in section:
        with problems.gathered():
            written = record_in(section, name)
            groups[name] = validate(model, substituted(written, parameters))
            for pattern in groups[name].among:
                if not matching(pattern, nodes):
                    raise no_such_node(pattern, "among", written, nodes)
    problems.raise_if_any()
    return groups
