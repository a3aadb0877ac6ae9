"""The Python API to the engine: submit requests, wait for them, and read how they went."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NotRequired, TypedDict

from aisim_gui.engine.components import Component
from aisim_gui.engine.recorder import Outcome
from aisim_gui.engine.simulation import Simulation
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.topology.collectives import CollectiveType, bandwidths_of
from aisim_gui.spec.topology.routers import EngineName, checked_engine
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.demand import demand_from
from aisim_gui.spec.workload.requests import Collective, as_record, read_request
from aisim_gui.spec.workload.workload import Transaction


@dataclass(frozen=True)
class Handle:
    """Identifies a submitted request. Later requests may name its `id` in their `after`."""

    id: str
    _engine: "GraphEngine" = field(repr=False)


@dataclass(frozen=True)
class Completion:
    id: str
    start_ns: float
    end_ns: float


class RequestTrace(TypedDict):
    """The timing of one request. `path` and `waits` are as in `aisim run --json`.

    Only a launch has `pe_exec_ns`. Only a collective has `algorithm` and the other choices of its planner. Only a chip
    with energy figures gives `energy_pj`, and `energy_is_partial` if some are missing.
    """

    total_ns: float
    formula_ns: float
    nbytes: int
    path: list[str]
    waits: list[dict[str, Any]]
    pe_exec_ns: NotRequired[float]
    energy_pj: NotRequired[float]
    energy_is_partial: NotRequired[bool]
    algorithm: NotRequired[str]
    protocol: NotRequired[str]
    calibration: NotRequired[str]
    schedule: NotRequired[str]
    reason: NotRequired[str]
    algbw_gbs: NotRequired[float]
    busbw_gbs: NotRequired[float]


class GraphEngine:
    """A running simulation of one topology.

    `component_overrides` maps a kind, or a node's id, to the subclass of Component that takes its place. `engine`
    replaces the topology's choice of "flows" or "packets".
    """

    def __init__(
        self,
        graph: Topology,
        component_overrides: Mapping[str, type[Component]] | None = None,
        engine: EngineName | None = None,
    ) -> None:
        if not isinstance(graph, Topology):
            raise TypeError(f"graph must be a Topology from load_topology, not {type(graph).__name__}")
        self._fabric = Fabric(replace(graph, engine=checked_engine(engine)) if engine else graph)
        self._simulation = Simulation(Router(self._fabric), component_overrides)
        self._orders: dict[str, int] = {}
        self._collectives: dict[str, CollectiveType] = {}
        self._now_ns = 0.0

    @property
    def now_ns(self) -> float:
        """The simulated time that `wait` has advanced to."""
        return self._now_ns

    def submit(self, request: Mapping[str, Any]) -> Handle:
        """Add a request, with the keys of a workload's transaction. It starts now, or at its `at_ns` if later.

        Raises InputError for an unsupported type or a request that cannot run, and leaves the engine as it was.
        """
        if not isinstance(request, Mapping):
            raise TypeError(
                f"unsupported request: expected a mapping of a transaction's keys, not {type(request).__name__}"
            )
        written = as_record(request, "request")
        spec, order = read_request(written), len(self._orders)
        name = spec.id or f"t{order}"
        while not spec.id and name in self._orders:
            name += "_"
        if name in self._orders:
            raise written.error("id", f"{quoted(name)} is already used")
        for parent in spec.after:
            if parent not in self._orders:
                raise written.error(
                    "after", f"no request has the id {quoted(parent)}" + suggestion(parent, self._orders)
                )
        after = tuple(self._orders[parent] for parent in dict.fromkeys(spec.after))
        demand = demand_from([Transaction(name, spec, written, order, after)], self._fabric.place_of)
        self._simulation.add(demand, not_before_ns=self._now_ns)
        self._orders[name] = order
        if isinstance(spec, Collective):
            self._collectives[name] = spec.type
        return Handle(name, self)

    def wait(self, handle: Handle) -> None:
        """Advance time until the request is done. Others make progress meanwhile."""
        self._finished(handle)

    def get_completion(self, handle: Handle) -> tuple[Completion, RequestTrace]:
        """Return the request's completion and its timing, waiting for it if necessary."""
        outcome, names = self._finished(handle), self._fabric.names
        trace = RequestTrace(
            total_ns=outcome.total_ns,
            formula_ns=outcome.formula_ns,
            nbytes=outcome.nbytes,
            path=[names[node] for node in outcome.path[::2]],
            waits=[{"at": names[place], "ns": wait_ns} for place, wait_ns in outcome.waits],
        )
        if outcome.pe_exec_ns is not None:
            trace["pe_exec_ns"] = outcome.pe_exec_ns
        if outcome.energy:
            trace["energy_pj"] = outcome.energy.total_pj
            if outcome.energy.total_is_partial:
                trace["energy_is_partial"] = True
        for key in ("algorithm", "protocol", "calibration", "schedule", "reason"):
            if key in outcome.details:
                trace[key] = outcome.details[key]
        if collective := self._collectives.get(handle.id):
            rates = bandwidths_of(collective, int(outcome.details["ranks"]), outcome.nbytes, outcome.total_ns)
            trace["algbw_gbs"], trace["busbw_gbs"] = rates
        return Completion(handle.id, outcome.start_ns, outcome.end_ns), trace

    def _finished(self, handle: Handle) -> Outcome:
        if not isinstance(handle, Handle) or handle._engine is not self:
            raise ValueError("this is not a handle from this engine's submit")
        outcome = self._simulation.run_until_done(self._orders[handle.id])
        self._now_ns = max(self._now_ns, outcome.end_ns)
        return outcome
