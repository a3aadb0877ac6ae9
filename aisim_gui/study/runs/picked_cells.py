"""The cells of the table of designs that the user has picked, to open or to show side by side."""

from collections.abc import Collection, Iterable

from aisim_gui.events import Event
from aisim_gui.experiments.designs.table import CellName


class PickedCells:
    """The last two cells picked, the older first."""

    def __init__(self) -> None:
        self.changed = Event()
        self.names: tuple[CellName, ...] = ()

    def pick(self, name: CellName) -> None:
        self.replace_all([*(each for each in self.names if each != name), name])

    def replace_all(self, names: Iterable[CellName]) -> None:
        self.names = tuple(names)[-2:]
        self.changed.announce()

    def among(self, designs: Collection[str], workloads: Collection[str]) -> list[CellName]:
        """List the picked cells whose design and workload still exist."""
        return [name for name in self.names if name[0] in designs and name[1] in workloads]
