"""Records what the window shows of a packet run: loads, buffer occupancy, and the journey of each first flit."""

from array import array

import numpy as np

from aisim_gui.engine.packets.codes import GRANTED_AT, LEFT_AT, OUT_VC
from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.engine.router_trace import Journeys, Occupancy
from aisim_gui.engine.trace import Loads
from aisim_gui.fabric.graph import Fabric
from aisim_gui.spec.core.columns import Ints

MAX_SAMPLES = 512
MAX_JOURNEY_HOPS = 1_000_000
_MAX_SAMPLED_VALUES = 4_000_000


class Observer:
    """Samples are evenly spaced in time. When there are too many, every second one is dropped."""

    def __init__(self, fabric: Fabric, wiring: Wiring, network: Network) -> None:
        self.next_sample_cycle = 0
        self._fabric, self._wiring, self._network = fabric, wiring, network
        self._samples: dict[int, tuple[Ints, Ints]] = {}  # cycle -> the places that held flits, and how many
        self._sample_cycles, self._sampled_values = 1, 0
        self._hops = array("q")

    def sample(self) -> None:
        """Take a sample if one is due in this cycle, and set the cycle of the next."""
        network, places = self._network, len(self._fabric.names)
        if network.now >= self.next_sample_cycle and network.now % self._sample_cycles == 0:
            flits = np.asarray(network.buffered_flits).reshape(-1, network.vc_stride)[:places].sum(axis=1)
            held = np.flatnonzero(flits)
            self._samples[network.now] = held, flits[held]
            self._sampled_values += len(held)
            while len(self._samples) > MAX_SAMPLES or (
                self._sampled_values > _MAX_SAMPLED_VALUES and len(self._samples) > 2
            ):
                self._thin_out()
        self.next_sample_cycle = (network.now // self._sample_cycles + 1) * self._sample_cycles

    def _thin_out(self) -> None:
        self._sample_cycles *= 2
        self._samples = {cycle: held for cycle, held in self._samples.items() if cycle % self._sample_cycles == 0}
        self._sampled_values = sum(len(held) for held, _ in self._samples.values())

    def note_journey(self, task: int, entered_cycle: int, records: list[list[int]]) -> None:
        """Keep the hops of a transfer's first flit, from the records of its message."""
        if len(self._hops) < 6 * MAX_JOURNEY_HOPS:
            for position, record in enumerate(records[:-1]):
                self._hops.extend((task, position, entered_cycle, record[OUT_VC], record[GRANTED_AT], record[LEFT_AT]))

    def journeys(self) -> Journeys:
        """Return the journeys, with tasks in place of legs."""
        wiring, ports = self._wiring, self._wiring.ports
        task, position, entered, out_vc, granted, left = np.array(self._hops, dtype=np.int64).reshape(-1, 6).T
        port, vc = np.divmod(out_vc, self._network.vc_stride)
        onward = left + np.where(position == 0, ports.inject_cycles[port], ports.forward_cycles[port])
        arrived = np.where(position == 0, entered, np.roll(onward, 1))
        routing, vc_alloc = (
            np.roll(stage[port], 1) * (position > 0) for stage in (ports.routing_cycles, ports.vc_alloc_cycles)
        )
        cycles = np.stack([arrived, granted - arrived - routing, left - granted - vc_alloc, onward])
        return Journeys(task, wiring.place_of_port[port], vc, *(cycles * wiring.cycle_ns))

    def occupancy(self) -> Occupancy:
        cycle_ns, empty = self._wiring.cycle_ns, np.zeros(0, dtype=np.int64)
        samples = [(empty, empty), *self._samples.values()]
        return Occupancy(
            self._sample_cycles * cycle_ns,
            np.array(list(self._samples), dtype=np.float64) * cycle_ns,
            np.cumsum([len(held) for held, _ in samples]),
            np.concatenate([held for held, _ in samples]),
            np.concatenate([flits for _, flits in samples]),
        )

    def loads(self) -> Loads:
        """Return each place's mean load over each span in which it was busy."""
        self._network.close_spans()
        spans = self._network.spans.columns()
        place, from_cycle, to_cycle, busy_cycles = spans[:, np.argsort(spans[0], kind="stable")]
        place = place.astype(np.int64)
        load_gbs = np.array(self._fabric.bw_gbs)[place] * np.minimum(busy_cycles / (to_cycle - from_cycle), 1.0)
        kept = np.ones((len(place), 2), dtype=np.bool_)
        kept[:-1, 1] = (place[1:] != place[:-1]) | (from_cycle[1:] > to_cycle[:-1])
        time_ns = np.column_stack([from_cycle, to_cycle])[kept] * self._wiring.cycle_ns
        return Loads(np.repeat(place, 2)[kept.ravel()], time_ns, np.column_stack([load_gbs, 0 * load_gbs])[kept], 0.0)
