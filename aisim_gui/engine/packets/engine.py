"""The packet engine, which carries the scheduler's transfers through the router loop."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from aisim_gui.engine.clock import Activity
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.live_queues import LiveQueues
from aisim_gui.engine.packets.codes import BLAMED, HELD, NEVER, SOURCE_QUEUE
from aisim_gui.engine.packets.deadlock import deadlock_error, deadlock_warning, deadlocked_ports
from aisim_gui.engine.packets.network import Network
from aisim_gui.engine.packets.observer import Observer
from aisim_gui.engine.packets.paths import Path, Paths
from aisim_gui.engine.packets.wiring import wiring_of
from aisim_gui.engine.router_trace import RouterTrace
from aisim_gui.engine.scheduler import Scheduler
from aisim_gui.engine.trace import PACKET_STALLS, Cause, Loads
from aisim_gui.fabric.graph import TICKS_PER_NS
from aisim_gui.spec.core.errors import InputError, Problem

MAX_FLIT_HOPS = 2_000_000_000
_WORK_PER_TICK = 200_000  # the VCs that the loop visits before it lets the run report progress
_AWAIT_TURN, _ENTER = 0, 1  # stages
_NOISE_NS = 1e-6


@dataclass(slots=True)
class _Transfer:
    activity: Activity
    path: Path
    entered_cycle: int
    idle_cycles: int  # its time in an idle network
    formula_end_ns: float
    first_records: list[int]
    branches_left: int


class PacketEngine(Engine):
    """An engine in which each transfer is cut into packets, whose flits compete for VCs, switches and credits.

    A head first passes the slots on its route, as in the flow engine. The payload then enters the network. The transfer
    ends at its formula plus the cycles by which the network was slower than an idle one, but not before its last flit.
    """

    def __init__(self, scheduler: Scheduler, with_loads: bool) -> None:
        self._scheduler, self._clock, self._program = scheduler, scheduler.clock, scheduler.program
        fabric = self._fabric = scheduler.fabric
        can_delay = np.asarray(scheduler.can_delay) > 0
        self._wiring = wiring_of(fabric, can_delay)
        self._network = Network(self._wiring.ports, with_loads, fabric.topology.routers.seed)
        self._paths = Paths(fabric, self._wiring, self._network, can_delay)
        self._observer, self._observes = Observer(fabric, self._wiring, self._network), with_loads
        self._live_queues = LiveQueues(scheduler)
        self._place_of_port: list[int] = self._wiring.place_of_port.tolist()
        self._transfers: dict[int, _Transfer] = {}  # by task
        self._reported_flit_hops = 0

    def bind(self) -> None:
        actions = self._program.actions
        self._given_head_ns, self._zero_load_ns = actions.view("head_ns"), actions.view("zero_load_ns")
        self._drained_bytes, self._narrowest_gbs = actions.view("drained_bytes"), actions.view("narrowest_gbs")
        self._continues, self._role = actions.view("continues"), actions.view("role")
        self._window, self._round_trip_ns = actions.view("window"), actions.view("round_trip_ns")
        self._pace_at, self._pace_ns = actions.view("pace_at"), actions.view("pace_ns")
        self._work_ns = actions.view("work_ns")
        self._branch_role = self._program.labels.get("branch")
        self._check_size()
        self._paths.extend(self._program)

    def warning(self) -> str:
        cycle = self._paths.dependency_cycle
        return deadlock_warning(self._fabric, cycle, self._paths.classes_needed) if cycle else ""

    def send(self, activity: Activity) -> None:
        """Take the head through the next node that can delay it, or else queue the payload."""
        path: Any = self._paths.of_action[activity.action]
        if not self._given_head_ns[activity.action] >= 0:
            for position in path.visits:
                if position >= activity.position:
                    activity.position = position
                    self._scheduler.visit_node(activity)
                    return
        activity.position = len(path.places)
        activity.now_ns += self._lead_ns(activity.action, path)[0]
        self._clock.resume(activity, _AWAIT_TURN)

    def resume(self, activity: Activity) -> None:
        path: Any = self._paths.of_action[activity.action]
        has_limit = self._fabric.nodes[path.places[0]].spec.live_transfers and self._drained_bytes[activity.action]
        has_limit = has_limit and self._pace_at[activity.action] < 0  # a kernel's streams all run at once
        if activity.stage == _AWAIT_TURN and has_limit:
            queue = activity.held = self._live_queues[tuple(path.places[:4])]
            if not queue.acquire(activity, _ENTER):
                return
        self._enter(activity, activity.action, path)

    def next_event_ns(self) -> float:
        """Run the network until a message arrives, or until the next event of the scheduler could add one."""
        network, observer = self._network, self._observer
        if not network.has_arrivals():
            if not network.messages_under_way:
                return math.inf
            horizon = self._cycle_of_tick(self._clock.next_tick())
            if network.now >= horizon:
                return math.inf
            if self._observes:
                observer.sample()
                horizon = min(horizon, observer.next_sample_cycle)
            network.run(horizon, _WORK_PER_TICK, True)
            if network.is_deadlocked:
                time_ns, needed = network.now * self._wiring.cycle_ns, self._paths.classes_needed
                raise deadlock_error(self._fabric, deadlocked_ports(network), time_ns, needed)
        return network.now * self._wiring.cycle_ns

    def begin_tick(self) -> None:
        network = self._network
        if network.has_arrivals() and self._clock.tick_of(network.now * self._wiring.cycle_ns) <= self._clock.tick:
            for task in network.take_arrived()[0].tolist():
                transfer = self._transfers[task]
                transfer.branches_left -= 1
                if not transfer.branches_left:
                    self._leave(self._transfers.pop(task))

    def end_tick(self) -> int:
        steps = (self._network.flit_hops + self._network.flits_injected - self._reported_flit_hops) // 256
        self._reported_flit_hops += 256 * steps
        return steps

    def loads(self) -> Loads:
        return self._observer.loads()

    def routers(self) -> RouterTrace:
        return RouterTrace(
            **vars(self._wiring.router_values(len(self._fabric.names))),
            flit_hops=self._network.flit_hops + self._network.flits_injected,
            occupancy=self._observer.occupancy(),
            journeys=self._observer.journeys(),
            dependency_cycle=tuple(self._paths.dependency_cycle),
            warning=self.warning(),
        )

    def _cycle_of_tick(self, tick: float) -> int:
        """Return the first cycle that starts in this tick or after it."""
        return math.ceil(min((tick - 1) / TICKS_PER_NS / self._wiring.cycle_ns * (1 - 1e-15), NEVER))

    def _lead_ns(self, action: int, path: Path) -> tuple[float, float]:
        """Return the parts of the formula that are paid before the network: by the engine, and by the scheduler."""
        if self._given_head_ns[action] >= 0:
            return max(self._given_head_ns[action] - path.head_ns, 0.0), 0.0
        source_ns = 0.0 if self._continues[action] else self._fabric.head_ns[path.places[0]]
        return (0.0, source_ns + path.paid_ns) if path.visits[:1] == [0] else (source_ns, path.paid_ns)

    def _enter(self, activity: Activity, action: int, path: Path) -> None:
        network, wiring = self._network, self._wiring
        formula_end_ns = activity.now_ns + max(self._zero_load_ns[action] - sum(self._lead_ns(action, path)), 0.0)
        if (paced_ns := self._pace_ns[action] - self._work_ns[action]) > _NOISE_NS:
            activity.wait(Cause.PACE, self._pace_at[action], paced_ns)
            formula_end_ns += paced_ns
        if not path.branches or self._role[action] == self._branch_role:  # a multicast's payload covers its branches
            self._end_at(activity, formula_end_ns)
            return
        cycle = self._cycle_of_tick(self._clock.tick)
        if cycle >= NEVER // 2:
            raise InputError(Problem(self._fabric.topology.name, 0, "clock_ghz", "is too fast for so long a run"))
        network.run(cycle)
        payload_flits = self._drained_bytes[action] / wiring.flit_bytes
        flits = max(math.ceil(payload_flits - 1e-9), 1)
        window, pace_cycles = self._window[action], self._pace_ns[action] / wiring.cycle_ns / (payload_flits or 1)
        flit_cycles = max(wiring.flit_cycles_at(self._narrowest_gbs[action]), pace_cycles)
        drain_cycles, is_paced = (flits - 1) * flit_cycles, window >= 0 or pace_cycles > 0
        if is_paced:  # only whole packets are held back, so the last one moves as fast as its route allows
            saved_cycles = flit_cycles - wiring.flit_cycles_at(path.narrowest_gbs)
            drain_cycles -= (flits - 1) % wiring.packet_flits * saved_cycles
        idle_cycles = path.head_cycles + int(drain_cycles + 1e-9)
        records = [network.stalls.reserve(branch.hops + 1) for branch in path.branches]
        self._transfers[activity.task] = _Transfer(
            activity, path, network.now, idle_cycles, formula_end_ns, records, len(records)
        )
        fill = min(payload_flits - flits + 1, 1.0)
        for (step, hops), record in zip(path.branches, records, strict=True):
            message = network.message(
                activity.task,
                step,
                flits,
                wiring.packet_flits,
                record,
                hops + 1,
                fill,
                activity.priority,
                path.free_node,
            )
            if is_paced and record == records[0]:  # a multicast counts once, however many branches it has
                network.send_paced(message, pace_cycles, window, self._window_cycles(action))
            else:
                network.send(message)

    def _window_cycles(self, action: int) -> float:
        """Return the cycles for which one flit takes up all the bytes in flight of its starter."""
        if self._window[action] < 0:
            return 0.0
        window_bytes: Any = self._fabric.nodes[self._window[action]].spec.outstanding_bytes
        return self._wiring.flit_cycles_at(window_bytes / self._round_trip_ns[action])

    def _leave(self, transfer: _Transfer) -> None:
        network, activity, cycle_ns = self._network, transfer.activity, self._wiring.cycle_ns
        records = [
            network.stalls.take(first, branch.hops + 1)
            for first, branch in zip(transfer.first_records, transfer.path.branches, strict=True)
        ]
        if self._observes:
            self._observer.note_journey(activity.task, transfer.entered_cycle, records[0])
        end_ns = transfer.formula_end_ns
        if (late_cycles := network.now - transfer.entered_cycle - transfer.idle_cycles) > 0:
            for (cause, port), cycles in _shared_out(late_cycles, records, self._window[activity.action]).items():
                activity.wait(cause, self._place_of_port[port], cycles * cycle_ns)
                end_ns += cycles * cycle_ns
        if (rounding_ns := network.now * cycle_ns - end_ns) > _NOISE_NS:
            activity.wait(Cause.ROUNDING, transfer.path.places[-1], rounding_ns)
            end_ns += rounding_ns
        self._end_at(activity, end_ns)

    def _end_at(self, activity: Activity, end_ns: float) -> None:
        activity.now_ns = end_ns
        self._scheduler.finish_later(activity)

    def _check_size(self) -> None:
        program = self._program
        actions, uses = program.actions.rows, np.bincount(program.tasks.rows["action"], minlength=len(program.actions))
        hops = np.append(program.routes.rows["length"] // 2, 0)[actions["route"]].clip(min=1)
        flit_hops = float((uses * actions["drained_bytes"] * hops).sum()) / self._wiring.flit_bytes
        if flit_hops > MAX_FLIT_HOPS:
            cause = (
                f"this workload needs {flit_hops:,.0f} flit-hops (one flit over one link), and the packet engine's"
                f" limit is {MAX_FLIT_HOPS:,}; make it smaller, raise flit_bytes, or use the flow engine"
            )
            raise InputError(Problem(self._fabric.topology.name, 0, "engine", cause))


def _shared_out(late_cycles: int, branches: list[list[list[int]]], window: int) -> dict[tuple[Cause, int], float]:
    """Divide a message's lateness among its stalls, by cause and by the port at their root.

    The flits of a long message stall at several hops at once, so the stalls can add up to more than the lateness. Each
    then gets its share.
    """
    stalled: dict[tuple[Cause, int], float] = defaultdict(float)
    if held_cycles := branches[0][0][HELD]:
        stalled[Cause.OUTSTANDING, window] = held_cycles
    for records in branches:
        for record in records:
            for cause, cycles in zip(PACKET_STALLS, record[SOURCE_QUEUE:BLAMED], strict=True):
                if cycles:
                    stalled[cause, record[BLAMED]] += cycles
    share = late_cycles / max(sum(stalled.values()), 1)
    return {key: cycles * share for key, cycles in stalled.items()}
