"""A routed plan with the parameters that time it: the links' own, a calibration row, or one of NCCL's protocols."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aisim_gui.engine.planning.collectives import protocols
from aisim_gui.engine.planning.collectives.protocols import FULL_CHUNKS_BYTES, PACKET_BYTES, Protocol
from aisim_gui.engine.planning.collectives.routed_plan import RoutedPlan
from aisim_gui.spec.core.columns import Floats
from aisim_gui.spec.topology.calibration import CollectiveCalibration
from aisim_gui.spec.topology.collectives import Algorithm
from aisim_gui.spec.topology.topology import NicTransport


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
        return self.head_ns(nbytes) + self.drain_ns(nbytes)

    @property
    def start_up_ns(self) -> float:
        return self.routed.turns * max(self._own_start_up_ns, self.min_start_up_ns)

    def head_ns(self, nbytes: int) -> float:
        """Return the time for which the links wait: the start-up, and the filling of a protocol's pipeline."""
        if self.protocol is None:
            return self.start_up_ns
        filling_ns = min(nbytes, FULL_CHUNKS_BYTES) * self.fill_byte_ns
        fill_ns = protocols.FITTED.fill_ns(self.protocol, self._own_start_up_ns, filling_ns)
        return max(self.start_up_ns + fill_ns - self.drain_ns(min(nbytes, PACKET_BYTES)), 0.0)

    def drain_ns(self, nbytes: int) -> float:
        return nbytes * self._byte_ns

    @cached_property
    def fill_byte_ns(self) -> float:
        """The drain time per byte that sets a tree's chunk size: that of a full server's NICs, if it uses NICs."""
        routed = self.routed
        if self.protocol is None or not (nic_gbs := routed.nic_gbs):
            return self._byte_ns
        rails = min(routed.plan.channels / 2, routed.team.rail_count)
        sends = 2 if routed.team.domain_count > 2 else 1  # a server in the middle of a tree sends both up and down
        return sends / (rails * nic_gbs * self.protocol.network_share)

    @cached_property
    def usable_fractions(self) -> tuple[float, float]:
        """The share of its links' rate that a transfer achieves: inside a server, and through a NIC."""
        row, protocol, routed = self.calibration, self.protocol, self.routed
        measured = row.usable_bw_gbs / row.route_bw_gbs if row else 1.0
        if protocol is None:
            return measured, measured
        # The measured rate is that of a GPU's kernel. It also has to move the bytes that leave by a NIC, and it wastes
        # less of a link that is narrower than the GPU's own.
        inside = measured * protocol.inside_share
        if not routed.nic_gbs:
            inside = max(inside, min(inside * routed.taper, protocol.network_share))
        elif not protocol.peer_ns:
            inside *= routed.inside_share or 1.0
        return inside, protocols.FITTED.network_share(protocol, routed.team.domain_count)

    def heads_ns(self, nbytes: int) -> Floats:
        """Return the head time of a transfer on each connection. A pipelined transfer pays that of the whole plan."""
        if self.routed.is_pipelined:
            return np.full(len(self.routed.connections.widths), self.head_ns(nbytes))
        padding_ns = max(self.min_start_up_ns - self._own_start_up_ns, 0.0)
        return self._step_heads_ns + padding_ns / self.routed.step_count

    @property
    def _transport(self) -> NicTransport:
        return self.routed.team.fabric.topology.nic_transport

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
            return connections.heads_ns + connections.crosses * protocols.FITTED.extra_ns(self._transport)
        stretch = 1.0 if row.algorithm == self.routed.algorithm else max(row.steps / self.routed.step_count, 1.0)
        return row.step_latency_ns * stretch + np.maximum(connections.heads_ns - row.route_latency_ns, 0.0)

    @cached_property
    def _own_start_up_ns(self) -> float:
        routed, protocol = self.routed, self.protocol
        if protocol is None or self.calibration is None:
            return routed.stepwise_ns(self._step_heads_ns)
        chain = routed.longest_chain(self.calibration.route_latency_ns)
        return protocols.FITTED.start_up_ns(protocol, chain, routed.peer_count, self._transport)
