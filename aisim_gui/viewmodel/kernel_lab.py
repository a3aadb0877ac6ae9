"""What the Kernel lab asks of the worker, and how its findings go back onto the chip."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import entry_of
from aisim_gui.spec.topology.overrides import ALIKE
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.files import entry_data
from aisim_gui.study.session import Session
from aisim_gui.workers.worker_process import advance, begin

if TYPE_CHECKING:
    from aisim_gui.kernels.dispatch import DispatchReport

LAB_ID = "lab"


def verify_all(path: Path) -> None:
    from aisim_gui.kernels.claims import checks_for, verify
    from aisim_gui.kernels.ledger import append_records

    for check in checks_for():
        begin(f"Verifying {check.kernel.kernel_ref}")
        append_records(path, verify(check, advance))


def launch_overhead_changes(topology: Topology, report: "DispatchReport") -> list[str]:
    """A launch, and nothing else, pays the overhead of each PE's pe_cpu; or, lacking those, of its pe_compute."""
    for kind in ("pe_cpu", "pe_compute"):
        firsts = {
            id(entry_of(node.written)): node.id for node in reversed(topology.nodes.values()) if node.spec.kind == kind
        }
        if firsts:
            origin = f"overhead measured as the dispatch of a reduction on {report.device_label}, {date.today()}"
            values = f"overhead_ns={report.launch_overhead_ns:.0f}", f"note={origin}"
            return [f"{ALIKE}{name}:{value}" for name in firsts.values() for value in values]
    raise InputError(Problem("", 0, topology.name, "has no pe_cpu or pe_compute node to take a launch overhead"))


def selected_launch(session: Session) -> tuple[str, dict[str, Any]] | None:
    """The id of the selected launch, with its operator and mapping, if it can be executed. A GEMM is a matmul."""
    entries, name = session.document.draft.workload.entries, session.selection.transaction
    if name is None or (position := entries.position_of(name)) is None:
        return None
    keys = entry_data(entries[position])
    operator = keys.get("operator") or {}
    if "mapping" in keys:
        return name, {"operator": operator, "mapping": keys["mapping"]}
    pes = [shard["pe"] for each in keys.get("args", ()) if isinstance(each, dict) for shard in each.get("shards", ())]
    if operator.get("op") != "gemm" or not pes:
        return None
    return name, {
        "operator": {"op": "matmul", **{key: operator[key] for key in "mnk"}},
        "mapping": {"pes": list(dict.fromkeys(pes))},
    }


def run_on_chip(session: Session, name: str, keys: dict[str, Any]) -> None:
    """In place of the launch with this id, whose time and dependencies stay; or as a new one. Raises InputError."""
    entries = session.document.draft.workload.entries
    if (position := entries.position_of(name)) is None:
        session.document.add({"id": name, **keys})
        return
    written = entry_data(entries[position])
    session.document.change(
        position, {key: written[key] for key in ("at_ns", "delay_ns", "after") if key in written} | keys
    )
    session.selection.select(transaction=name)
