"""Turns a request for a collective into steps."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.collectives.algorithm_choice import Chooser
from aisim_gui.engine.planning.collectives.algorithms import Task
from aisim_gui.engine.planning.collectives.choice import Choice
from aisim_gui.engine.planning.collectives.plan import MAX_CHANNELS, UnsuitedError
from aisim_gui.engine.planning.collectives.rings import RingLayouts
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.engine.planning.collectives.tasks import ScheduleBuilder
from aisim_gui.engine.planning.collectives.team import Team, wiring_of
from aisim_gui.engine.planning.collectives.wiring import Wiring
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.steps import PlannedTransaction, Series
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.errors import quoted
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.units import counted, format_bandwidth, format_time
from aisim_gui.spec.workload.requests import AllToAll, Collective

_MAX_CACHED_PLANS = 256


class CollectivePlanner:
    """The planner of collectives. It caches every stage, because a workload repeats a few collectives many times."""

    def __init__(self, router: Router, naming: NodeLookup) -> None:
        self._router = router
        self._naming = naming
        self._nodes: dict[object, tuple[int, ...]] = {}
        self._layouts: dict[tuple[int, ...], RingLayouts] = {}
        self._choosers: dict[object, Chooser] = {}
        self._builders: dict[RoutedPlan, ScheduleBuilder] = {}
        self._plans: dict[object, PlannedTransaction] = {}

    def plan(self, request: Collective, written: Record) -> PlannedTransaction:
        key = request.type, request.nbytes, request.ranks, request.algorithm, request.channels, request.root
        if (cache_key := (key, _sizes_of(request), request.calibrated, request.figures)) not in self._plans:
            if len(self._plans) >= _MAX_CACHED_PLANS:
                self._plans.clear()
            plan = self._plan(request, written)
            ranks = {"ranks": str(len(self._nodes[request.ranks]))}
            self._plans[cache_key] = replace(plan, details=ranks | dict(plan.details or {}))
        return self._plans[cache_key]

    @cached_property
    def _wiring(self) -> Wiring:
        return wiring_of(self._router)

    def _plan(self, request: Collective, written: Record) -> PlannedTransaction:
        if request.ranks not in self._nodes:
            self._nodes[request.ranks] = self._ranks(request, written)
        nodes = self._nodes[request.ranks]
        root = nodes[0] if request.root is None else self._naming.node(request.root, "root", written)
        if root not in nodes:
            raise written.error("root", f"{quoted(request.root)} is not one of the ranks")
        if (request.channels or 1) > MAX_CHANNELS:
            raise written.error("channels", f"must be at most {MAX_CHANNELS}, found {request.channels:,}")
        if request.figures and request.figures.type != request.type:
            raise written.error("figures", f"are for {request.figures.type}; set their type to {request.type}")
        nbytes, sizes = request.buffer_bytes, _size_matrix(request, len(nodes), written)
        if len(nodes) == 1 or (sizes is not None and sizes.sum() == sizes.trace()):
            cause = "one rank sends nothing" if len(nodes) == 1 else "no rank sends to another"
            details = {"algorithm": "none", "calibration": "datasheet", "schedule": cause}
            return PlannedTransaction(Series(()), nbytes, None, details)
        chooser, name = self._chooser(request, nodes, nodes.index(root), sizes), request.algorithm
        try:
            choice = chooser.fastest(nbytes) if name == "auto" else chooser.named(name, nbytes)
        except UnsuitedError as error:
            cause = f"{name} cannot run {request.type} on these {len(nodes):,} ranks: {error}"
            raise written.error("algorithm", cause) from None
        if (routed := choice.routed) not in self._builders:
            self._builders[routed] = ScheduleBuilder(routed)
        schedule = self._builders[routed].schedule(choice, nbytes)
        return PlannedTransaction(schedule, nbytes, None, _details(choice, request))

    def _ranks(self, request: Collective, written: Record) -> tuple[int, ...]:
        fabric, everyone = self._wiring.fabric, self._wiring.accelerators
        if request.ranks is None:
            if not everyone:
                raise written.error("ranks", f"is required, since {fabric.topology.name} has no gpu or pe_dma nodes")
            return tuple(everyone)
        if not request.ranks:
            raise written.error("ranks", "names no node; leave it out to mean every accelerator")
        if repeated := [name for name, count in Counter(request.ranks).items() if count > 1]:
            raise written.error("ranks", f"{quoted(repeated[0])} is listed twice")
        nodes = []
        for pattern in request.ranks:
            # `node0.*` means the node's accelerators, without its switch and host.
            matched = self._naming.nodes([pattern], "ranks", written)
            nodes += [node for node in matched if self._wiring.is_accelerator[node]] or matched
        return tuple(dict.fromkeys(nodes))

    def _chooser(self, request: Collective, nodes: tuple[int, ...], root: int, sizes: Ints | None) -> Chooser:
        if nodes not in self._layouts:
            self._layouts[nodes] = RingLayouts(Team(self._wiring, nodes))
        key = nodes, request.type, root, request.channels, request.calibrated, request.figures, _sizes_of(request)
        if key not in self._choosers:
            known = (request.figures,) if request.figures else self._wiring.fabric.topology.collectives
            task, known = Task(request.type, root, request.channels, sizes), known if request.calibrated else ()
            self._choosers[key] = Chooser(self._layouts[nodes], task, known, is_exact=bool(request.figures))
        return self._choosers[key]


def _sizes_of(request: Collective) -> tuple[tuple[int, ...], ...] | None:
    return request.sizes if isinstance(request, AllToAll) else None


def _size_matrix(request: Collective, count: int, written: Record) -> Ints | None:
    """Return what each rank of an uneven all-to-all sends to each rank."""
    if (rows := _sizes_of(request)) is None:
        return None
    if len(rows) not in (1, count):
        cause = f"has {len(rows):,} rows for {counted(count, 'rank')}; give a row for each rank, or one row for all"
        raise written.error("sizes", cause)
    if wrong := [row for row in rows if len(row) != count]:
        cause = f"a row has {counted(len(wrong[0]), 'size')} for {counted(count, 'rank')}"
        raise written.error("sizes", f"{cause}; give a size for each rank, including the sender")
    return np.broadcast_to(np.array(rows, dtype=np.int64), (count, count))


def _details(choice: Choice, request: Collective) -> dict[str, str]:
    routed, calibration = choice.routed, choice.calibration
    details: dict[str, str] = {"algorithm": routed.algorithm}
    details |= {"protocol": choice.protocol.name} if choice.protocol else {}
    details |= {"reason": choice.reason} if choice.reason else {}
    details["calibration"] = "datasheet"
    if calibration and choice.protocol:
        transport = routed.team.fabric.topology.nic_transport
        details["calibration"] = (
            f"NCCL model: {format_time(choice.start_up_ns)} to start"
            + (f" over {transport}" if routed.team.domain_count > 1 else "")
            + f", rate from {calibration.type} on {counted(calibration.ranks, 'rank')}"
        )
    elif calibration:
        own = (calibration.type, calibration.ranks) == (request.type, len(routed.team.nodes))
        origin = "measured" if own else f"borrowed from {calibration.type}"
        origin = "borrowed from another collective" if calibration.borrowed else origin
        details["calibration"] = (
            f"{origin} on {counted(calibration.ranks, 'rank')}: "
            f"{format_bandwidth(calibration.usable_bw_gbs)} usable, {format_time(calibration.step_latency_ns)} a step"
        )
        if not math.isclose(
            widest_gbs := float(routed.connections.route_narrowest_gbs.max()), calibration.route_bw_gbs
        ):
            rates = format_bandwidth(calibration.route_bw_gbs), format_bandwidth(widest_gbs)
            details["calibration"] += f", scaled from links of {rates[0]} to {rates[1]}"
    notes = [counted(routed.transfer_count, "transfer")]
    if routed.plan.channels > 1:
        notes.append(f"{routed.plan.channels} channels")
    if routed.is_pipelined:
        notes.append("pipelined")
    if routed.connections.by_width:
        notes.append("over parallel routes")
    if request.algorithm == "auto":
        notes.append("chosen by auto")
    if choice.passed_over:
        notes.append(f"which left out {', '.join(choice.passed_over)} as too large")
    return details | {"schedule": ", ".join(notes)}
