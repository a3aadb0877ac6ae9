"""A routed plan with the parameters that time it: the links' own, a calibration row, or one of NCCL's protocols."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.collectives.protocols import EXTRA_NS, Protocol
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import Algorithm


@dataclass(frozen=True, eq=False)
class Choice:
    """One way to run a collective.

    With a `protocol`, `calibration` gives only the rate inside a server. The head times are padded so that the start-up
    takes at least `min_start_up_ns`. `passed_over` lists the algorithms that `auto` skipped as too large, and `reason`
    says why it made this choice.
    """

    routed: RoutedPlan
    calibration: CollectiveCalibration | None
    protocol: Protocol | None = None
    min_start_up_ns: float = 0.0
    passed_over: tuple[Algorithm, ...] = ()
    reason: str = ""

    @property
    def name(self) -> str:
        return self.routed.algorithm + (f" ({self.protocol.name})" if self.protocol else "")

    def estimate_ns(self, nbytes: int) -> float:
        return self.start_up_ns + self.drain_ns(nbytes)

    @property
    def start_up_ns(self) -> float:
        return self.routed.turns * max(self._own_start_up_ns, self.min_start_up_ns)

    def drain_ns(self, nbytes: int) -> float:
        return nbytes * self._byte_ns

    @cached_property
    def usable_fractions(self) -> tuple[float, float]:
        """The share of its links' rate that a transfer achieves: inside a server, and through a NIC."""
        row, protocol, routed = self.calibration, self.protocol, self.routed
        measured = row.usable_bw_gbs / row.route_bw_gbs if row else 1.0
        if protocol is None:
            return measured, measured
        inside, network = measured * protocol.inside_share, protocol.network_share
        if not protocol.peer_ns:
            # The measured rate is that of a GPU's kernel, which also has to move the bytes that leave by a NIC.
            inside *= routed.inside_share or 1.0
        return inside, network * (protocol.many_servers_share if routed.team.domain_count > 2 else 1.0)

    @cached_property
    def heads_ns(self) -> Floats:
        """The head time of a transfer on each connection. A pipelined transfer pays the whole start-up time."""
        connections = self.routed.connections
        if self.routed.is_pipelined:
            return np.full(len(connections.widths), self.start_up_ns)
        padding_ns = max(self.min_start_up_ns - self._own_start_up_ns, 0.0)
        return self._step_heads_ns + padding_ns / self.routed.step_count

    @property
    def _extra_ns(self) -> float:
        return EXTRA_NS[self.routed.team.fabric.topology.nic_transport]

    @cached_property
    def _byte_ns(self) -> float:
        inside, network = self.usable_fractions
        return self.routed.byte_ns / inside if inside == network else self.routed.mixed_byte_ns(inside, network)

    @cached_property
    def _step_heads_ns(self) -> Floats:
        """Each connection's head time in one step.

        A measured step latency includes a share of the start-up time. An algorithm with fewer steps still pays the
        whole start-up time, so its steps are stretched. A route slower than the measured one adds the difference. A
        faster one saves nothing, because a measured step is mostly software.
        """
        connections, row = self.routed.connections, self.calibration
        if row is None:
            return connections.heads_ns + connections.crosses * self._extra_ns
        stretch = 1.0 if row.algorithm == self.routed.algorithm else max(row.steps / self.routed.step_count, 1.0)
        return row.step_latency_ns * stretch + np.maximum(connections.heads_ns - row.route_latency_ns, 0.0)

    @cached_property
    def _own_start_up_ns(self) -> float:
        routed, protocol = self.routed, self.protocol
        if protocol is None or self.calibration is None:
            return routed.stepwise_ns(self._step_heads_ns)
        chain = routed.longest_chain(self.calibration.route_latency_ns)
        return (
            protocol.start_ns
            + (protocol.network_start_ns if chain.network_hops else 0.0)
            + chain.inside_hops * protocol.inside_hop_ns
            + chain.network_hops * (protocol.network_hop_ns + protocol.nic_trips * self._extra_ns)
            + chain.excess_ns
            + routed.peer_count * protocol.peer_ns
        )
