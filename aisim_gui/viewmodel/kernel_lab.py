"""Verifying every kernel, and turning a measured dispatch time into changes of the chip.

The command line imports this module, so it must not import the study.
"""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.record import entry_of
from aisim_gui.spec.topology.overrides import ALIKE
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.workers.worker_process import advance, begin

if TYPE_CHECKING:
    from aisim_gui.kernels.dispatch import DispatchReport


def verify_all(path: Path) -> None:
    from aisim_gui.kernels.claims import checks_for, verify
    from aisim_gui.kernels.ledger import append_records

    for check in checks_for():
        begin(f"Verifying {check.kernel.kernel_ref}")
        append_records(path, verify(check, advance))


def launch_overhead_changes(topology: Topology, report: "DispatchReport") -> list[str]:
    """Return the changes that give the chip the measured launch overhead. Raises InputError.

    The overhead goes on each PE's pe_cpu, or on its pe_compute if the chip has no pe_cpu. Only launches pay it there.
    """
    for kind in ("pe_cpu", "pe_compute"):
        first_node_by_entry = {
            id(entry_of(node.written)): node.id for node in reversed(topology.nodes.values()) if node.spec.kind == kind
        }
        if first_node_by_entry:
            origin = f"overhead measured as the dispatch of a reduction on {report.device_label}, {date.today()}"
            values = f"overhead_ns={report.launch_overhead_ns:.0f}", f"note={origin}"
            return [f"{ALIKE}{name}:{value}" for name in first_node_by_entry.values() for value in values]
    raise InputError(Problem("", 0, topology.name, "has no pe_cpu or pe_compute node to take a launch overhead"))
