"""Turns a request into steps on a fabric. Every mistake in a request is found here, before the run starts."""

from aisim_gui.engine.components import Component
from aisim_gui.engine.planning import transfers
from aisim_gui.engine.planning.capacity import check_fit
from aisim_gui.engine.planning.collectives.planner import CollectivePlanner
from aisim_gui.engine.planning.kernel_launch import LaunchPlanner
from aisim_gui.engine.planning.multicast import MulticastPlanner
from aisim_gui.engine.planning.node_lookup import NodeLookup
from aisim_gui.engine.planning.steps import PlannedTransaction, Series
from aisim_gui.engine.planning.striping import HOST, striped
from aisim_gui.fabric.routing.router import NoRouteError, Router
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.topology.topology import matching
from aisim_gui.spec.workload.requests import (
    Barrier,
    Collective,
    Dma,
    DmaRead,
    KernelLaunch,
    MemoryRead,
    MemoryWrite,
    Multicast,
    Request,
    Scheduled,
)

_MULTICAST_KEYS = tuple(key for key in Multicast.model_fields if key not in Scheduled.model_fields)


class Planner:
    def __init__(self, router: Router, components: list[Component] | None = None) -> None:
        """Create a planner. Without `components`, every node behaves as its parameters say."""
        self.router = router
        self._naming = NodeLookup(router.fabric)
        self._launches = LaunchPlanner(router, self._naming, components)
        self._collectives = CollectivePlanner(router, self._naming)
        self._multicasts = MulticastPlanner(router.fabric)
        self._last_multicast: tuple[tuple[object, ...], PlannedTransaction] | None = None

    def plan(self, request: Request, written: Record, flow: str) -> PlannedTransaction:
        """Return the request's steps. `flow` is the transaction's id, which multipath routing hashes.

        An unknown node, an unmapped address or a missing route raises InputError at its line in `written`.
        """
        try:
            return self._plan(request, written, flow)
        except NoRouteError as error:
            key = next((key for key in ("dst", "dst_pa", "src", "src_pa", "args", "ranks") if key in written), "")
            raise written.error(key, str(error)) from None

    def _plan(self, request: Request, written: Record, flow: str) -> PlannedTransaction:
        naming = self._naming
        router = self.router.on(naming.network(getattr(request, "network", None), written))
        match request:
            case Dma() | DmaRead() | MemoryWrite() | MemoryRead():
                return self._copy(router, request, written, flow)
            case Multicast():
                # Multicasts come in trains, and each has many branches to plan.
                keys = tuple(getattr(request, key) for key in _MULTICAST_KEYS)
                if self._last_multicast is None or self._last_multicast[0] != keys:
                    self._last_multicast = keys, self._multicast(router, request, written, flow)
                return self._last_multicast[1]
            case KernelLaunch():
                return self._launches.plan(request, written, flow)
            case Collective():
                return self._collectives.plan(request, written)
            case Barrier():
                waiting = None if request.node is None else router.through([naming.node(request.node, "node", written)])
                return PlannedTransaction(Series(()), 0, waiting)

    def _multicast(self, router: Router, request: Multicast, written: Record, flow: str) -> PlannedTransaction:
        naming = self._naming
        src = naming.node(request.src, "src", written)
        # A glob that matches the source excludes it. To send to itself too, the source must be named exactly.
        named = naming.nodes(request.dst, "dst", written)
        if not (
            targets := [
                node for node in named if node != src or {request.src, router.fabric.names[src]} & set(request.dst)
            ]
        ):
            raise written.error("dst", "names no node but the source; add another target")
        held_bytes = dict.fromkeys((src, *targets), request.nbytes)
        check_fit(router.fabric, held_bytes, written, "nbytes", "move less at a time")
        return self._multicasts.plan(router, src, targets, request.nbytes, self._options(request, flow, src, *targets))

    def _copy(
        self, router: Router, request: Dma | DmaRead | MemoryWrite | MemoryRead, written: Record, flow: str
    ) -> PlannedTransaction:
        def move(src: int, dst: int, nbytes: int) -> PlannedTransaction:
            if isinstance(request, Dma):
                return transfers.write(router, src, dst, nbytes, "payload", self._options(request, flow, src, dst))
            if isinstance(request, DmaRead):
                return transfers.read(router, dst, src, nbytes, "payload", self._options(request, flow, src, dst))
            writes = isinstance(request, MemoryWrite)
            return transfers.host_access(router, dst if writes else src, nbytes, writes)

        src, dst = (
            self._naming.end(request, key, written) if hasattr(request, key) else HOST for key in ("src", "dst")
        )
        return striped(router, move, src, dst, request.nbytes, request.offset_bytes, written)

    def _options(
        self, request: Dma | DmaRead | Multicast, flow: str, src: int, *targets: int
    ) -> transfers.TransferOptions:
        """Return the transfer's options, with the first head rule that matches its type, source and every target."""
        names = self.router.fabric.names
        fitting = (
            rule
            for rule in self.router.fabric.topology.head_rules
            if rule.type == request.type
            and matching(rule.src, [names[src]])
            and all(matching(rule.dst, [names[dst]]) for dst in targets)
        )
        posted, linked = getattr(request, "posted", False), getattr(request, "linked", False)
        return transfers.TransferOptions(
            flow, request.packet_bytes, next(fitting, None), request.issue_ns, posted, linked
        )
