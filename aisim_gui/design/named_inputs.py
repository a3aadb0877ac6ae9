"""The named designs and workloads of a study. Any design can run any workload."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from aisim_gui.design.design import Design
from aisim_gui.spec.workload.workload import Workload


@dataclass(frozen=True)
class NamedInputs:
    """An immutable collection, in the order that the names were first added."""

    designs: Mapping[str, Design] = field(default_factory=dict)
    workloads: Mapping[str, Workload] = field(default_factory=dict)

    def with_design(self, name: str, design: Design) -> "NamedInputs":
        return replace(self, designs={**self.designs, name: design})

    def with_workload(self, name: str, workload: Workload) -> "NamedInputs":
        return replace(self, workloads={**self.workloads, name: workload})
