"""BookSim's terminals, routers and channels as nodes and links. It counts cycles and flits, so units are assumed."""

from aisim_gui.formats.importers.assumptions import Assumptions
from aisim_gui.formats.importers.draft import Draft
from aisim_gui.formats.source import Source
from aisim_gui.spec.core.units import Quantity
from aisim_gui.spec.topology.topology import Point

CYCLES = Quantity(whole=True, largest=10**9)
_MAX_FLIT_BYTES = 2**20


class Parts:
    """Adds parts to a `draft`. `router_cycles` is None if no configuration describes the routers."""

    def __init__(
        self, source: Source, assume: Assumptions, router_cycles: int | None, asks_router_cycles: bool = False
    ) -> None:
        self.source, self.draft = source, Draft(source)
        self.terminals: list[str] = []
        reason = "BookSim counts cycles, and the file has no clock."
        self.cycle_ns = assume.quantity("cycle_time", "1 ns", reason, Quantity("ns", positive=True))
        reason = "Every link carries one flit per cycle, and the file does not give the size of a flit."
        size = Quantity("B", whole=True, positive=True, largest=_MAX_FLIT_BYTES)
        self.flit_bytes = assume.quantity("flit_size", "16 B", reason, size)
        self._overhead_ns = self.cycle_ns.times(router_cycles or 0)
        if asks_router_cycles:
            reason = (
                "The network file gives only the links' latencies, not the cycles that a head spends in each router."
            )
            cycles = assume.quantity("router_cycles", str(router_cycles or 0), reason, CYCLES)
            self._overhead_ns = cycles.times(self.cycle_ns.value)
        reason = "The file does not give the kind of its nodes. A gpu node can be a rank of a collective."
        self._kind = assume.choice("node_kind", "gpu", reason, ("gpu", "cpu", "pe_dma", "block"))
        self._loops_back = router_cycles is not None or None  # BookSim's packet to its own source crosses the router

    def terminal(self, router: int, line: int, pos_mm: Point | None = None, size_mm: Point | None = None) -> str:
        """Add the next terminal, to the tile of this router."""
        name = f"tile{router}.node{len(self.terminals)}"
        self.terminals.append(
            self.draft.node(name, self._kind, line, pos_mm, size_mm=size_mm, loopback=self._loops_back)
        )
        return name

    def router(self, router: int, line: int, pos_mm: Point | None = None, size_mm: Point | None = None) -> str:
        name = f"tile{router}.router"
        return self.draft.node(name, "router", line, pos_mm, overhead_ns=self._overhead_ns, size_mm=size_mm)

    def link(self, src: str, dst: str, line: int, cycles: int, **keys: object) -> None:
        self.join([(src, dst)], line, cycles, **keys)

    def join(self, pairs: list[tuple[str, str]], line: int, cycles: int, **keys: object) -> None:
        bw_gbs = self.flit_bytes.times(1 / self.cycle_ns.value)
        self.draft.join(pairs, line, bw_gbs=bw_gbs, latency_ns=self.cycle_ns.times(cycles), **keys)
