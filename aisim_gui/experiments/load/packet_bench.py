"""Offers random packets straight to the router loop, in batches, so that a long run needs no more memory."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from aisim_gui.engine.packets.codes import NEVER
from aisim_gui.engine.packets.deadlock import deadlock_warning, deadlocked_ports
from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.route_totals import route_totals
from aisim_gui.engine.packets.routing.route_steps import RouteCompiler
from aisim_gui.engine.packets.wiring import Wiring
from aisim_gui.experiments.load.results import KEEPS_UP, WARM_UP_SHARE, LoadPoint, nothing_measured_error
from aisim_gui.experiments.load.traffic import Traffic
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.workers.worker_process import check_stopped

MAX_BACKLOG = 2_000_000
_DRAWS_PER_BATCH, _MIN_BATCHES = 2**17, 32
_LONE_PACKETS = 1024
_MIN_PACKETS, _MAX_STRETCH = 10_000, 30  # a light load gets a longer run, so that its mean is steady too
_SENDER_CYCLES, _MIN_CYCLES, _MAX_CYCLES, _MIN_CROSSINGS = 3_000_000, 10_000, 100_000, 100


class PacketBench:
    """In each cycle, each sender makes a packet with a fixed chance.

    Packets made after the warm-up are measured, and the traffic goes on until they have all arrived. A packet's latency
    is its cycles in the network, plus the part of its formula that whole cycles leave out. `effort` scales the default
    length of a run.
    """

    capacity = math.inf  # a packet may choose its route, so only a run can tell

    def __init__(self, router: Router, wiring: Wiring, traffic: Traffic, cycles: int | None, effort: float) -> None:
        fabric = self._fabric = router.fabric
        self._wiring, self._traffic = wiring, traffic
        (sources, source_of), (targets, target_of) = map(_distinct, (traffic.source, traffic.target))
        self._ports = replace(wiring.ports, sources_forward=any(fabric.nodes[node].spec.forwards for node in sources))
        routes = RouteCompiler(router, wiring).compile(sources, targets)
        first_steps = routes.of_pairs[target_of, source_of]
        if not len(rows := np.flatnonzero(first_steps >= 0)):
            raise traffic.unroutable_error(fabric)
        self._rows = rows = rows[np.argsort(source_of[rows], kind="stable")]
        weight = np.ones(len(wiring.ports.start))
        for place, overhead_bytes in fabric.packet_overhead_bytes.items():
            weight[place] += overhead_bytes / wiring.packet_bytes
        self._steps = replace(routes.steps, weight=weight[routes.steps.port]) if weight.max() > 1 else routes.steps
        self._first_step, circle = first_steps[rows], routes.dependency_cycle
        self._can_deadlock = bool(circle) or (
            fabric.topology.routers.share_odd_vc and bool((wiring.ports.vcs % 2).any())
        )
        self.warning = deadlock_warning(fabric, circle, routes.classes_needed) if circle else ""

        # At rate 1, row r sends the packets from _edges[r] to _edges[r + 1] in a cycle.
        gbs = traffic.gbs[rows]
        self._edges = np.append(0, np.cumsum(gbs * wiring.cycle_ns / wiring.packet_bytes))
        self._sender_rows = np.append(np.flatnonzero(np.diff(source_of[rows], prepend=-1)), len(rows))
        self._is_even = bool((gbs == gbs[0]).all())
        idle_cycles, self._extra_ns = self._walk_routes(weight)
        self.zero_load_ns = float(np.average(idle_cycles * wiring.cycle_ns + self._extra_ns, weights=gbs))
        self.zero_load_ns += self._lone_stall_cycles(idle_cycles, gbs) * wiring.cycle_ns
        usual = min(max(_SENDER_CYCLES // len(sources), _MIN_CYCLES), _MAX_CYCLES)
        self._cycles = cycles or round(effort * max(usual, _MIN_CROSSINGS * self.zero_load_ns / wiring.cycle_ns))
        self._min_packets = 0 if cycles else effort * _MIN_PACKETS

    def run(self, rate: float, give_up_ns: float | None = None) -> LoadPoint | None:
        network, random = self._network(), np.random.default_rng(self._fabric.topology.routers.seed)
        rows, cycle_ns, chances = len(self._rows), self._wiring.cycle_ns, rate * np.diff(self._edges[self._sender_rows])
        per_cycle = chances.sum()
        end = int(np.clip(self._min_packets / per_cycle, self._cycles, _MAX_STRETCH * self._cycles))
        tally = _Tally(int(end * WARM_UP_SHARE), end, lag := round(self.zero_load_ns / cycle_ns))
        batch = max(min(end // _MIN_BATCHES, int(_DRAWS_PER_BATCH / max(len(chances), per_cycle))), 1)
        last = end + max(end // 2, 10 * lag)
        while network.now < end + lag or (tally.outstanding and network.now < last and not tally.falls_behind):
            check_stopped()
            begin, until = network.now, min(network.now + batch, end + lag if network.now < end + lag else last)
            cycles, row = self._draw(random, chances, begin, until)
            tally.count_made(cycles)
            network.offer(cycles, self._first_step[row], cycles * rows + row, self._wiring.packet_flits)
            network.run(until)
            tags, arrived = network.take_arrived()
            made, row = np.divmod(tags, rows)
            tally.count_arrived(made, arrived, self._extra_ns[row] / cycle_ns)
            # By Little's law, the packets under way over the rate of new ones is their mean latency.
            if give_up_ns and network.messages_under_way > 3 * per_cycle * give_up_ns / cycle_ns + 20 * len(chances):
                return None
            if network.is_deadlocked or network.messages_under_way > MAX_BACKLOG:
                break
        now, is_overloaded = network.now, bool(tally.outstanding or tally.falls_behind or network.now < end)
        deadlock = self._deadlock(network) if is_overloaded and self._can_deadlock else ()
        if not tally.made:
            if not is_overloaded:
                raise nothing_measured_error(rate)
            return LoadPoint.stuck(rate, rate * tally.delivered_early, now * cycle_ns, deadlock)
        mean_ns, p50_ns, p99_ns = (each * cycle_ns for each in tally.latency_cycles(now))
        return LoadPoint(rate, rate * tally.delivered / tally.made, mean_ns, p50_ns, p99_ns, is_overloaded, deadlock)

    def _network(self) -> Network:
        network = Network(self._ports, False, self._fabric.topology.routers.seed)
        network.add_steps(self._steps)
        return network

    def _draw(self, random: np.random.Generator, chances: Floats, begin: int, until: int) -> tuple[Ints, Ints]:
        """Return the cycle and the row of each new packet. A chance above 1 makes several packets in a cycle."""
        draws = random.random((until - begin, len(chances)), dtype=np.float32)
        if self._traffic.repeat is not None:
            self._add_bursts(draws, chances)
        if chances.max() <= 1:
            made = np.flatnonzero(draws < chances.astype(np.float32))
        else:
            made = np.arange(draws.size).repeat((draws + chances).astype(np.int64).ravel())
        cycles, sender = np.divmod(made, len(chances))
        first, end, along = self._sender_rows[sender], self._sender_rows[sender + 1], random.random(len(sender))
        if self._is_even:
            row = first + (along * (end - first)).astype(np.int64)
        else:
            low, high = self._edges[first], self._edges[end]
            row = (np.searchsorted(self._edges, low + (high - low) * along, "right") - 1).clip(first, end - 1)
        if self._traffic.active is None:
            return cycles + begin, row
        kept = self._traffic.is_active(self._rows[row], cycles + begin)
        return cycles[kept] + begin, row[kept]

    def _add_bursts(self, draws: NDArray[np.float32], chances: Floats) -> None:
        """Rewrite the draws so that a packet follows another with the table's chance, at the same mean rate."""
        assert self._traffic.repeat is not None
        repeated = np.add.reduceat(np.diff(self._edges) * self._traffic.repeat[self._rows], self._sender_rows[:-1])
        mean = chances.clip(max=0.999)
        after_send = (mean * repeated / np.diff(self._edges[self._sender_rows])).clip(2 - 1 / mean, 0.999)
        after_rest, has_sent = mean * (1 - after_send) / (1 - mean), draws[-1] < mean
        for cycle in draws:
            has_sent = cycle < np.where(has_sent, after_send, after_rest)
            cycle[:] = np.where(chances < 1, ~has_sent, cycle)

    def _walk_routes(self, weight: Floats) -> tuple[Ints, Floats]:
        """Follow each row's first choice of route. Return its idle cycles, and the rest of its formula."""
        wiring, ports, steps = self._wiring, self._wiring.ports, self._steps
        head_ns = np.zeros(len(ports.start))
        head_ns[: len(self._fabric.names)] = self._fabric.head_ns
        hop_ns, pace = (
            head_ns + head_ns[ports.end],
            np.maximum(ports.flit_cycles * weight, ports.flit_cycles[ports.end]),
        )
        totals = route_totals(
            steps.rows_from_zero, self._first_step, np.stack([wiring.through_cycles, hop_ns, pace], 1)
        )
        first = steps.port[self._first_step]
        cycles = (ports.inject_cycles - wiring.through_cycles)[first] + totals[0].astype(np.int64)
        formula_ns = head_ns[ports.start][first] + totals[1]
        slowest = np.maximum(ports.flit_cycles[ports.start][first], totals[2])
        cycles += ((wiring.packet_flits - 1) * slowest + 1e-9).astype(np.int64)
        formula_ns += wiring.packet_flits * slowest * wiring.cycle_ns
        return cycles, np.maximum(formula_ns - cycles * wiring.cycle_ns, 0)

    def _lone_stall_cycles(self, idle_cycles: Ints, gbs: Floats) -> float:
        """Return a lone packet's mean wait for credits. It waits if a buffer is shorter than the credit loop."""
        rows, weights = np.arange(len(gbs)), gbs
        if len(rows) > _LONE_PACKETS:
            spread = np.arange(_LONE_PACKETS) * 0.6180339887 % 1
            rows, weights = np.searchsorted(self._edges, spread * self._edges[-1], "right") - 1, np.ones(len(spread))
        network, order = self._network(), np.arange(len(rows))
        made = order * 2**36
        network.offer(made, self._first_step[rows], order, self._wiring.packet_flits)
        network.run(len(rows) * 2**36)
        tags, arrived = network.take_arrived()
        return float(np.average(arrived - made[tags] - idle_cycles[rows[tags]], weights=weights[tags]))

    def _deadlock(self, network: Network) -> tuple[str, ...]:
        """Let the network drain, and return the links of the circle that stops it, if there is one."""
        nothing = np.zeros(0, dtype=np.int64)
        network.offer(nothing, nothing, nothing, 0)
        while network.messages_under_way and not network.is_deadlocked:
            check_stopped()
            network.run(NEVER, _DRAWS_PER_BATCH * 16)
            network.take_arrived()
        return tuple(self._fabric.names[port] for port in deadlocked_ports(network))


def _distinct(nodes: Ints) -> tuple[Ints, Ints]:
    """Do as `np.unique` with its inverse, without sorting millions of pairs."""
    is_used = np.bincount(nodes) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[nodes]


class _Tally:
    """Statistics of the packets made from cycle `begin` to `end`, and a count of those delivered meanwhile.

    The count starts and ends `lag` cycles later, because even an idle network takes that long.
    """

    def __init__(self, begin: int, end: int, lag: int) -> None:
        self.made = self.outstanding = self.delivered = 0
        self._begin, self._end, self._lag = begin, end, lag
        self._all_made = self._all_delivered = self._outstanding_since = 0
        self._sum_cycles, self._histogram = 0.0, np.zeros(1, dtype=np.int64)

    @property
    def falls_behind(self) -> bool:
        return self.delivered < KEEPS_UP * self.made - 3 * math.sqrt(self.made) and self.outstanding > self.made * 0.02

    @property
    def delivered_early(self) -> float:
        """The share of all packets that has been delivered, for a run that ended during its warm-up."""
        return self._all_delivered / max(self._all_made, 1)

    def count_made(self, cycles: Ints) -> None:
        measured = cycles[(self._begin <= cycles) & (cycles < self._end)]
        self._all_made += len(cycles)
        self.made += len(measured)
        self.outstanding += len(measured)
        self._outstanding_since += int(measured.sum())

    def count_arrived(self, made: Ints, arrived: Ints, extra_cycles: Floats) -> None:
        self._all_delivered += len(made)
        self.delivered += int(
            np.count_nonzero((self._begin <= arrived - self._lag) & (arrived - self._lag < self._end))
        )
        is_measured = (self._begin <= made) & (made < self._end)
        cycles = (arrived - made + extra_cycles)[is_measured]
        self.outstanding -= len(cycles)
        self._outstanding_since -= int(made[is_measured].sum())
        self._sum_cycles += float(cycles.sum())
        counts = np.bincount(cycles.round().astype(np.int64), minlength=len(self._histogram))
        counts[: len(self._histogram)] += self._histogram
        self._histogram = counts

    def latency_cycles(self, now: int) -> tuple[float, float, float]:
        """Return the mean, the median and the 99th percentile. A packet that is still under way counts until `now`."""
        waited = self.outstanding * now - self._outstanding_since
        mean_wait = waited // max(self.outstanding, 1)
        counts = np.pad(self._histogram, (0, max(mean_wait + 1 - len(self._histogram), 0)))
        counts[mean_wait] += self.outstanding
        p50, p99 = np.searchsorted(np.cumsum(counts), [0.5 * self.made, 0.99 * self.made]).tolist()
        return (self._sum_cycles + waited) / self.made, p50, p99
