from dataclasses import dataclass

from aisim_gui.design.revision import Revision
from aisim_gui.design.workload_source import SourcedWorkload, fitted
from aisim_gui.experiments.run import run_revision
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload


@dataclass(frozen=True)
class EverySenderWrites:
    follows_chip = True

    def build(self, chip):
        senders = [chip.fabric.names[node] for node in chip.fabric.nodes_of_kind["pe_dma"]]
        writes = [{"id": f"from_{name}", "src": name, "dst": "m", "nbytes": 10_000} for name in senders]
        return SourcedWorkload.of(read_workload(as_record({"transactions": writes}, "")), source=self)


def test_a_new_source_is_rebuilt_for_each_chip_with_its_edits(study):
    document = study._session.document
    workload = fitted(SourcedWorkload(source=EverySenderWrites()), document.chip).removing([0])
    five_senders = document.design.with_text(document.design.text.replace("count: 2", "count: 5"))
    # All but the first sender write 10 kB over one link of 100 GB/s, after a head of 10 ns.
    assert run_revision(Revision(document.design, workload)).makespan_ns == 110
    assert run_revision(Revision(five_senders, workload)).makespan_ns == 410
