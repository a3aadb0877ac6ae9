"""The table of designs as a study stores it."""

from dataclasses import dataclass
from typing import TypeVar

from aisim_gui.experiments.designs.cell import Cell, Failure
from aisim_gui.experiments.designs.table import CellName, DesignTable
from aisim_gui.fabric.costs.cost import Cost
from aisim_gui.study.storage.manifest import StoredCell, StoredCost, StoredFailure, StoredTable, StoredTableRow

LiveT = TypeVar("LiveT", Cell, Cost)
StoredT = TypeVar("StoredT", StoredCell, StoredCost)


@dataclass(frozen=True)
class SavedTable:
    """The results for a study's designs and workloads, by their names, from the aisim whose fingerprint is `build`."""

    table: DesignTable
    build: str
    picked: tuple[CellName, ...] = ()

    @classmethod
    def of(cls, stored: StoredTable) -> "SavedTable":
        rows = stored.designs
        costs = {design: _live(row.cost, Cost) for design, row in rows.items() if row.cost}
        cells = {(design, name): _live(run, Cell) for design, row in rows.items() for name, run in row.runs.items()}
        return cls(DesignTable(tuple(rows), (), cells, costs), stored.build, stored.picked)

    def stored(self) -> StoredTable:
        """Convert to the file's form. A failure that may pass is left out, so that it is tried again."""
        table, rows = self.table, {}
        for design in filter(_is_text, table.designs):
            runs = ((name, _stored(table.cells.get((design, name)), StoredCell)) for name in table.workloads)
            rows[design] = StoredTableRow(
                cost=_stored(table.costs.get(design), StoredCost),
                runs={name: run for name, run in runs if run and _is_text(name)},
            )
        return StoredTable(
            build=self.build, designs=rows, picked=tuple(n for n in self.picked if all(map(_is_text, n)))
        )


def _is_text(name: str) -> bool:
    """Whether a name is valid Unicode. A file's name may hold any bytes."""
    return name == name.encode(errors="replace").decode()


def _live(stored: StoredCell | StoredCost | StoredFailure, kind: type[LiveT]) -> LiveT | Failure:
    return (Failure if isinstance(stored, StoredFailure) else kind)(**dict(stored))


def _stored(result: Cell | Cost | Failure | None, kind: type[StoredT]) -> StoredT | StoredFailure | None:
    if isinstance(result, Failure):
        return None if result.may_pass else StoredFailure.model_validate(result)
    return kind.model_validate(result) if result else None
