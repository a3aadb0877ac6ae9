"""A design and a workload together: the inputs of one run."""

from dataclasses import dataclass

from aisim_gui.design.design import Design
from aisim_gui.design.workload_source import identity_of
from aisim_gui.spec.workload.workload import Workload


@dataclass(frozen=True, eq=False)
class Revision:
    """Every result is stored with its revision, and is valid only for an equal one."""

    design: Design
    workload: Workload

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Revision):
            return NotImplemented
        return self.design == other.design and identity_of(self.workload) == identity_of(other.workload)
