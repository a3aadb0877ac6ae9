"""Finding every problem in a set of files, without running them."""

from collections.abc import Sequence

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import Router
from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.documents import Record
from aisim_gui.spec.errors import InputError, Problem
from aisim_gui.spec.model_config import read_model_config
from aisim_gui.spec.operators import read_operator_list
from aisim_gui.spec.topology import Topology
from aisim_gui.spec.units import counted
from aisim_gui.spec.workload import Workload
from aisim_gui.study.loading import FileKind, identify, load_topology, topology_in, workload_in
from aisim_gui.study.running import prepare


def check_files(files: Sequence[str], gpus: int | None = None) -> tuple[dict[str, str], list[Problem]]:
    """A summary of each good file, and the problems of the others.

    A workload is also checked against the topology before it (or the first one after it), or else the bundled one
    that it names.
    """
    passed: dict[str, str] = {}
    problems: list[Problem] = []
    topologies: dict[int, Topology | None] = {}
    workloads: dict[int, Workload] = {}
    for position, file in enumerate(files):
        try:
            kind, path, document = identify(file)
            if kind == "workload" or document is None:
                workloads[position] = workload_in(path, document)
            elif kind in ("topology", "system"):
                topologies[position] = None
                topology = topologies[position] = topology_in(document, gpus if kind == "system" else None)
                passed[file] = (
                    f"a {kind} of {counted(len(topology.nodes), 'node')} and {counted(len(topology.links), 'link')}"
                )
            else:
                passed[file] = _summary(kind, document)
        except InputError as error:
            problems += error.problems
    for position, workload in workloads.items():
        partner = max((other for other in topologies if other < position), default=min(topologies, default=None))
        try:
            if partner is None and workload.topology in (shipped := bundled("topology", "system")):
                passed[files[position]] = _fit(workload, load_topology(shipped[workload.topology]))
            else:
                passed[files[position]] = _fit(workload, None if partner is None else topologies[partner])
        except InputError as error:
            problems += error.problems
    return passed, problems


def _summary(kind: FileKind, document: Record) -> str:
    if kind == "operators":
        return counted(len(read_operator_list(document)), "operator")
    return f"the model {read_model_config(document).name}"


def _fit(workload: Workload, topology: Topology | None) -> str:
    if topology is None:
        return "a workload (name its topology too, to check its nodes and routes)"
    simulation = prepare(Router(Fabric(topology)), workload)
    return f"{counted(len(simulation.outcomes), 'transaction')} on {topology.name}"
