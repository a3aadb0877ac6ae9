"""The state of the Kernel lab's Trade-offs view: the latency and the error of each mapping of one launch."""

import re
from collections.abc import Sequence
from typing import Any

from aisim_gui.design.chip import Chip
from aisim_gui.events import Event
from aisim_gui.experiments.trade_offs import TradeOff, TradeOffs, trade_offs
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.mapping import SHAPE_KEYS, launch_keys
from aisim_gui.spec.topology.kinds import NODE_KINDS
from aisim_gui.spec.workload.entry_data import entry_data
from aisim_gui.study.document.document import Document
from aisim_gui.study.jobs import Jobs
from aisim_gui.study.runs.controller import RunController
from aisim_gui.study.selection import Selection
from aisim_gui.workers.runner import Job

LAB_ID = "lab"


class TradeOffsModel:
    """Evaluates a launch's mappings in a worker.

    `changed` fires when a job starts or ends. While the job runs, `trade_offs` and `problem` are both None.
    """

    def __init__(self, jobs: Jobs, document: Document, runs: RunController, selection: Selection) -> None:
        self.changed, self.chip_changed, self.selection_changed = Event(), runs.chip_changed, selection.changed
        self.trade_offs: TradeOffs | None = None
        self.problem: Problem | None = None
        self._jobs, self._document, self._runs, self._selection = jobs, document, runs, selection
        self._slot = jobs.new_slot()
        self._requested: tuple[Chip, dict[str, Any]] | None = None

    @property
    def job(self) -> Job[Any] | None:
        return self._slot.job

    @property
    def has_chip(self) -> bool:
        return self._runs.chip is not None

    def default_pes(self) -> str:
        """Return a glob for the chip's first PE and its siblings."""
        if (chip := self._runs.chip) is None:
            return "*"
        kinds = (name for name, kind in NODE_KINDS.items() if kind.computes)
        first = next(
            (chip.fabric.names[node] for kind in kinds for node in chip.fabric.nodes_of_kind.get(kind, ())), ""
        )
        return re.sub(r"\d+$", "*", first.rpartition(".")[0]) or "*"

    def ask(self, keys: dict[str, Any]) -> None:
        """Try each mapping of the launch with these keys, unless that was already done on this chip."""
        if (chip := self._runs.chip) and self._requested != (chip, keys):
            self._requested, self.trade_offs, self.problem = (chip, keys), None, None
            self.changed.announce()
            self._slot.follow(
                self._jobs.runner.submit(trade_offs, chip, keys, shared=[chip]), self._store_result, self._store_problem
            )

    def stop(self) -> None:
        self._slot.stop()
        self._requested = None

    def selected_launch(self) -> tuple[str, dict[str, Any]] | None:
        """Return the selected launch's id, operator and mapping, if it can be executed. A GEMM counts as a matmul."""
        entries, name = self._document.draft.workload.entries, self._selection.transaction
        if name is None or (position := entries.position_of(name)) is None:
            return None
        keys = entry_data(entries[position])
        operator = keys.get("operator") or {}
        if operator.get("op") == "gemm" and "mapping" in keys:
            operator = {"op": "matmul", **{key: operator[key] for key in "mnk"}}
        if "mapping" in keys:
            mapping = keys["mapping"] if isinstance(keys["mapping"], dict) else {}
            mapping = {"pes": self.default_pes()} | mapping
            return (name, {"operator": operator, "mapping": mapping}) if operator.get("op") in SHAPE_KEYS else None
        pes = [
            shard["pe"] for each in keys.get("args", ()) if isinstance(each, dict) for shard in each.get("shards", ())
        ]
        if operator.get("op") != "gemm" or not pes:
            return None
        return name, {
            "operator": {"op": "matmul", **{key: operator[key] for key in "mnk"}},
            "mapping": {"pes": list(dict.fromkeys(pes))},
        }

    def run_on_chip(self, name: str, point: TradeOff) -> None:
        """Put a mapping in the workload as launch `name`. A launch that it replaces keeps its time and dependencies."""
        if self.trade_offs is None:
            return
        keys, entries = (
            launch_keys(self.trade_offs.kernel, point.executed.mapping),
            self._document.draft.workload.entries,
        )
        try:
            if (position := entries.position_of(name)) is None:
                self._document.add({"id": name, **keys})
            else:
                written = entry_data(entries[position])
                timing = {key: written[key] for key in ("at_ns", "delay_ns", "after") if key in written}
                self._document.change(position, timing | keys)
                self._selection.select(transaction=name)
        except InputError as error:
            self._jobs.report(error.problems)

    def _store_result(self, result: TradeOffs) -> None:
        self.trade_offs = result
        self.changed.announce()

    def _store_problem(self, problems: Sequence[Problem]) -> None:
        self.problem = problems[0]
        self.changed.announce()
