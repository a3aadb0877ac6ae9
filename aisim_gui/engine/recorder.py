"""Reads a run's results out of its program, for one transaction or as a whole trace."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from aisim_gui.engine.energy import energy_of, energy_of_part
from aisim_gui.engine.program import Program
from aisim_gui.engine.task_tracker import TaskTracker
from aisim_gui.engine.trace import Barriers, Delays, Energy, Issues, Legs, Loads, Trace, Transactions, Waits, Windows
from aisim_gui.engine.wire_overhead import overhead_bytes
from aisim_gui.fabric.routing.route_table import Routes
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.workload.demand import Demand

if TYPE_CHECKING:
    from aisim_gui.engine.router_trace import RouterTrace

# More ids than this stay packed, as a table's reader made them. A million strings take 70 MB, and 50 ms even to free.
MAX_UNPACKED_IDS = 50_000


@dataclass(frozen=True, slots=True)
class Outcome:
    """The result of one transaction. `path` lists places, and `waits` lists (place, ns)."""

    nbytes: int
    start_ns: float
    end_ns: float
    total_ns: float
    formula_ns: float
    pe_exec_ns: float | None
    path: list[int]
    waits: list[tuple[int, float]]
    details: dict[str, str]
    energy: Energy | None


class Recorder:
    """The builder of outcomes and traces. It reads only the program and the tracker, so it suits every engine."""

    def __init__(self, router: Router, program: Program, tracker: TaskTracker) -> None:
        self.ids: Sequence[str] = []
        self._router, self._program, self._tracker = router, program, tracker
        self._types: list[str] = []
        self._copied_columns: list[tuple[Ints, Floats, Floats]] = []
        self._details: dict[int, dict[str, str]] = {}
        self._barriers: dict[int, tuple[int, ...]] = {}

    def add(self, demand: Demand, details: dict[int, dict[str, str]]) -> None:
        first = len(self.ids)
        self._barriers |= {first + row: after for row, after in demand.after.items() if demand.type[row] == "barrier"}
        if not self._copied_columns:  # most runs have one demand, whose columns need no copy
            self.ids, self._types = demand.id, demand.type
        else:
            if len(self._copied_columns) == 1:
                self.ids, self._types = list(self.ids), list(self._types)
            cast(list[str], self.ids).extend(demand.id)
            self._types += demand.type
        self._copied_columns.append((demand.entry, demand.measured_start_ns, demand.measured_end_ns))
        self._details |= details

    def outcome(self, transaction: int) -> Outcome:
        row, tasks = self._program.transactions.rows[transaction], self._program.tasks.rows
        owners, places, waits_ns = self._tracker.waits.columns()
        end = first = int(row["first_wait"])
        while end < len(owners) and owners[end] == transaction:
            end += 1
        return Outcome(
            nbytes=int(row["nbytes"]),
            start_ns=float(tasks["start_ns"][row["first_task"]]),
            end_ns=float(tasks["end_ns"][row["last_task"]]),
            total_ns=float(row["total_ns"]),
            formula_ns=float(tasks["chain_ns"][row["last_task"]]),
            pe_exec_ns=self._pe_exec_ns(transaction) if self._types[transaction] == "kernel_launch" else None,
            path=self._program.route(row["route"]) if row["route"] >= 0 else self._critical_route(transaction),
            waits=list(zip(places[first:end].astype(int).tolist(), waits_ns[first:end].tolist(), strict=True)),
            details=self._details.get(transaction, {}),
            energy=self._energy(transaction),
        )

    def trace(self, transactions: Transactions, loads: Loads, routers: "RouterTrace | None") -> Trace:
        program = self._program
        is_leg = program.actions.rows["route"][program.tasks.rows["action"]] >= 0
        # Sort into workload order. Within a transaction, each task already comes after its predecessors.
        tasks = np.flatnonzero(is_leg)
        tasks = tasks[np.argsort(program.tasks.rows["transaction"][tasks], kind="stable")]
        offsets = np.append(program.routes.rows["start"], len(program.places)).astype(np.int64)
        leg_of = np.zeros(len(program.tasks), dtype=np.int64)
        leg_of[tasks] = np.arange(len(tasks))
        if routers is not None:
            journeys = replace(routers.journeys, leg=leg_of[routers.journeys.leg])
            routers = replace(routers, journeys=journeys[np.argsort(journeys.leg, kind="stable")])
        legs, labels, rates = self._legs(tasks), list(program.labels), self._router.fabric.energy_rates
        routes = Routes(offsets, program.places.rows["place"].astype(np.int64))
        ids = transactions.id
        if isinstance(ids, list) or len(ids) <= MAX_UNPACKED_IDS:
            ids = list(ids)
        return Trace(
            replace(transactions, id=ids, route=transactions.route.astype(np.int64)),
            Waits(*_sorted_by_first(self._tracker.waits.columns())),
            legs,
            self._delays(leg_of),
            routes,
            loads,
            labels,
            self._barrier_table(transactions),
            overhead_bytes(program, len(self._router.fabric.names)),
            self._windows(tasks),
            self._issues(),
            dict(program.kernels),
            routers,
            energy_of(rates, legs, routes, labels, len(transactions)) if rates else None,
        )

    def _energy(self, transaction: int) -> Energy | None:
        if (rates := self._router.fabric.energy_rates) is None:
            return None
        program, row = self._program, self._program.transactions.rows[transaction]
        tasks = np.arange(row["first_task"], row["last_task"] + 1)
        tasks = tasks[program.tasks.rows["transaction"][tasks] == transaction]  # tasks planned in bulk are interleaved
        legs = self._legs(tasks[program.actions.rows["route"][program.tasks.rows["action"][tasks]] >= 0])
        used, route = np.unique(legs.route, return_inverse=True)
        routes = Routes.of(list(map(program.route, used.tolist())))
        return energy_of_part(rates, replace(legs, route=route), slice(None), routes, list(program.labels))

    def transactions(self) -> Transactions:
        program, rows, tasks = self._program, self._program.transactions.rows, self._program.tasks.rows
        route = rows["route"]
        found = {row: path for row in np.flatnonzero(route < 0).tolist() if (path := self._critical_route(row))}
        route[list(found)] = program.add_routes(Routes.of(list(found.values())))
        pe_exec_ns = np.broadcast_to(math.nan, len(route))
        if "kernel_launch" in self._types:
            pe_exec_ns = pe_exec_ns.copy()
            launches = [row for row, kind in enumerate(self._types) if kind == "kernel_launch"]
            pe_exec_ns[launches] = [self._pe_exec_ns(row) for row in launches]
        entry, measured_start_ns, measured_end_ns = (
            np.concatenate(parts) if parts[1:] else parts[0] for parts in zip(*self._copied_columns, strict=True)
        )
        return Transactions(
            *(self.ids, self._types, self._details, entry, rows["nbytes"]),
            *(tasks["start_ns"][rows["first_task"]], rows["total_ns"], tasks["chain_ns"][rows["last_task"]]),
            *(pe_exec_ns, route, measured_start_ns, measured_end_ns, np.broadcast_to(rows["priority"], len(route))),
        )

    def _legs(self, numbers: Ints) -> Legs:
        tasks, actions = self._program.tasks.rows, self._program.actions.rows
        action = tasks["action"][numbers]
        return Legs(
            transaction=tasks["transaction"][numbers].astype(np.int64),
            route=actions["route"][action].astype(np.int64),
            role=actions["role"][action].astype(np.int64),
            pe=actions["pe"][action].astype(np.int64),
            nbytes=actions["nbytes"][action],
            start_ns=tasks["start_ns"][numbers],
            end_ns=tasks["end_ns"][numbers],
            work_ns=actions["work_ns"][action],
            head_ns=actions["head_ns"][action],
            continues=actions["continues"][action] > 0,
            computes=actions["computes"][action] > 0,
            critical=tasks["critical"][numbers] > 0,
            flops=actions["flops"][action],
        )

    def _windows(self, numbers: Ints) -> Windows:
        action, nodes = self._program.tasks.rows["action"][numbers], self._router.fabric.nodes
        legs = np.flatnonzero(self._program.actions.rows["window"][action] >= 0)
        own = self._program.actions.rows[action[legs]]
        used, position = np.unique(own["window"], return_inverse=True)
        window_bytes = np.array([nodes[node].spec.outstanding_bytes for node in used.tolist()], dtype=float)[position]
        is_narrowest = np.isclose(own["narrowest_gbs"] * own["round_trip_ns"], window_bytes, rtol=1e-9, atol=0)
        return Windows(legs, own["window"].astype(np.int64), own["round_trip_ns"].copy(), is_narrowest)

    def _issues(self) -> Issues:
        task, start_ns = self._tracker.issues.columns()
        tasks = self._program.tasks.rows[task.astype(np.int64)]
        own = self._program.actions.rows[tasks["action"]]
        return Issues(
            tasks["transaction"].astype(np.int64), own["issuer"].astype(np.int64), start_ns, own["issue_ns"].copy()
        )

    def _delays(self, leg_of: Ints) -> Delays:
        task, *others = self._tracker.delays.columns()
        return Delays(*_sorted_by_first([leg_of[task.astype(np.int64)], *others]))

    def _barrier_table(self, table: Transactions) -> Barriers:
        rows, program = [], self._program
        end_ns = program.tasks.rows["end_ns"][program.transactions.rows["last_task"]] if self._barriers else np.empty(0)
        for barrier, after in sorted(self._barriers.items()):
            held_by = max(after, key=lambda parent: (table.type[parent] != "barrier", end_ns[parent], parent))
            node = program.route(table.route[barrier])[0] if table.route[barrier] >= 0 else -1
            start_ns = table.start_ns[list(after)]
            rows.append((barrier, node, held_by, start_ns.min(), (start_ns + table.formula_ns[list(after)]).max()))
        columns = np.array(rows, dtype=np.float64).reshape(-1, 5).T
        transaction, nodes, holders = columns[:3].astype(np.int64)
        return Barriers(transaction, nodes, holders, columns[3].copy(), columns[4].copy())

    def _pe_exec_ns(self, transaction: int) -> float:
        end_ns, spans = self._program.tasks.rows["end_ns"], self._program.pe_spans.get(transaction, ())
        return max((float(end_ns[last] - end_ns[before]) for before, last in spans), default=0.0)

    def _critical_route(self, transaction: int) -> list[int]:
        """Return the outbound route of the transfer that ended last or, for a launch, the route to the PE that did."""
        program, stops = self._program, []
        tasks, actions = program.tasks.rows, program.actions.rows
        task, is_launch = program.transactions.rows["last_task"][transaction], transaction in program.pe_spans
        while task >= 0:
            action = actions[tasks["action"][task]]
            if action["route"] >= 0 and not is_launch and not action["continues"]:
                return program.route(action["route"])
            if is_launch and action["role"] == program.label("launch"):
                stops.append(program.route(action["route"])[-1])
            task = tasks["held_by"][task]
        return list(self._router.through(stops[::-1]).places) if stops else []


def _sorted_by_first(columns: Any) -> list[Any]:
    """Sort the rows by the first column. Convert every column but the last to integers."""
    *whole, last = columns
    order = np.argsort(whole[0], kind="stable")
    return [*(column[order].astype(np.int64) for column in whole), last[order]]
