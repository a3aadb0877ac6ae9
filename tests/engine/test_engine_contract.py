"""The rules that every engine must meet. They run on each entry of ENGINES, and on a tiny engine defined here."""

import itertools
import math
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from building import dma, problems, topology, workload
from pytest import approx
from random_cases import contended_case

from aisim_gui import load_topology
from aisim_gui.engine.interface import Engine
from aisim_gui.engine.simulation import ENGINES, Simulation
from aisim_gui.engine.trace import Cause, Loads
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.demand import demand_of
from aisim_gui.spec.workload.files import load_workload


class SerialEngine(Engine):
    """The whole fabric carries one transfer at a time, first come first served. It shares no code with FlowEngine."""

    def __init__(self, scheduler, with_loads):
        self.scheduler, self.with_loads = scheduler, with_loads
        self.waiting, self.current, self.free_ns, self.rows = deque(), None, 0.0, []

    def send(self, activity):
        self.scheduler.clock.resume(activity, 0)

    def resume(self, activity):
        self.waiting.append(activity)

    def next_event_ns(self):
        return self.current.now_ns if self.current else math.inf

    def begin_tick(self):
        clock = self.scheduler.clock
        if clock.tick_of(self.next_event_ns()) <= clock.tick:
            ended, self.current = self.current, None
            self.scheduler.finish(ended)

    def end_tick(self):
        if self.current or not self.waiting:
            return 0
        program, activity = self.scheduler.program, self.waiting.popleft()
        action = program.actions.rows[activity.action]
        route = program.route(action["route"])
        if self.free_ns > activity.now_ns:
            activity.wait(Cause.SHARING, route[0], self.free_ns - activity.now_ns)
        start_ns = max(self.free_ns, activity.now_ns)
        self.current, self.free_ns = activity, start_ns + float(action["zero_load_ns"])
        activity.now_ns = self.free_ns
        if self.with_loads and action["drained_bytes"]:
            places = program.weighted_places[action["extras"]] if action["extras"] >= 0 else dict.fromkeys(route, 1)
            for place, weight in dict(places).items():
                if self.scheduler.fabric.bw_gbs[place] < math.inf:
                    load_gbs = weight * action["drained_bytes"] / action["zero_load_ns"]
                    self.rows += [(place, start_ns, load_gbs), (place, self.free_ns, 0.0)]
        return 1

    def loads(self):
        place, time_ns, load_gbs = np.array(sorted(self.rows, key=lambda row: row[0])).reshape(-1, 3).T
        return Loads(place.astype(np.int64), time_ns, load_gbs)


@pytest.fixture(params=[*ENGINES, "serial"])
def prepare(request, monkeypatch):
    """A function that returns the fabric, and a simulation on the engine under test that has not started."""
    monkeypatch.setitem(ENGINES, "serial", SerialEngine)

    def prepare(chip, work, **options):
        fabric = Fabric(topology(chip) if isinstance(chip, dict) else chip)
        simulation = Simulation(Router(fabric), engine=request.param, **options)
        simulation.add(demand_of(workload(work) if isinstance(work, list) else work, fabric.topology.nodes))
        return fabric, simulation

    prepare.counts_cycles, prepare.serialises = request.param == "packets", request.param == "serial"
    return prepare


def with_reads(transactions):
    return [row | {"type": "dma_read"} if position % 3 == 0 else row for position, row in enumerate(transactions)]


def formula_from_the_file(chip, path, nbytes):
    links = {(link["src"], link["dst"]): link for link in chip["links"]}
    hops = [links.get(ends) or links[ends[::-1]] for ends in itertools.pairwise(path)]
    nodes, ns_per_mm = [chip["nodes"][name] for name in path], chip.get("system", {}).get("ns_per_mm", 0.01)
    wire_ns = sum(link.get("distance_mm", 0) * ns_per_mm + link.get("latency_ns", 0) for link in hops)
    narrowest_gbs = min(part.get("bw_gbs", np.inf) for part in hops + nodes)
    return wire_ns + sum(node.get("overhead_ns", 0) for node in nodes) + nbytes / narrowest_gbs


def assert_waits_sum_to_actual_minus_formula(trace):
    table, legs = trace.transactions, trace.legs
    # total_ns is computed as formula plus waits. The legs' ends come from the clock, so they check it independently.
    clock_end_ns = table.start_ns.copy()
    np.maximum.at(clock_end_ns, legs.transaction, legs.end_ns)
    waits_ns = np.bincount(trace.waits.transaction, trace.waits.wait_ns, len(table))
    assert clock_end_ns - table.start_ns == approx(table.total_ns, abs=1e-6)
    assert clock_end_ns - table.start_ns - table.formula_ns == approx(waits_ns, abs=1e-6)
    assert (table.total_ns >= table.formula_ns).all() and (trace.waits.wait_ns > 0).all()
    critical_ns = np.bincount(legs.transaction, (legs.end_ns - legs.start_ns) * legs.critical, len(table))
    assert critical_ns == approx(table.total_ns, abs=1e-6)


def planned_bytes(program, places):
    """Return the bytes that the planner charges to each place. They include copy losses, and leave out free places."""
    charged_bytes, actions = np.zeros(places), program.actions.rows
    uses = np.bincount(program.tasks.rows["action"], minlength=len(program.actions))
    for row in np.flatnonzero(actions["drained_bytes"] > 0):
        action, count = actions[row], uses[row]
        plain = dict.fromkeys(program.route(action["route"]), 1)
        for place, weight in dict(
            program.weighted_places[action["extras"]] if action["extras"] >= 0 else plain
        ).items():
            charged_bytes[place] += count * weight * action["drained_bytes"]
    return charged_bytes


def assert_loads_carry_every_byte_within_bandwidth(fabric, trace, program=None):
    """Given the `program`, expect the bytes that it charges, and otherwise each leg's payload along its route."""
    legs, loads = trace.legs, trace.loads
    bw_gbs, sent_bytes = np.array(fabric.bw_gbs), np.zeros(len(fabric.names))
    assert (np.diff(loads.place) >= 0).all() and (np.diff(loads.time_ns)[np.diff(loads.place) == 0] >= 0).all()
    assert (loads.load_gbs <= bw_gbs[loads.place] * (1 + 1e-9)).all()
    for route, nbytes in zip(legs.route, legs.nbytes, strict=True):
        sent_bytes[np.unique(trace.routes[route])] += nbytes
    if program:
        sent_bytes = planned_bytes(program, len(bw_gbs))
    carried_bytes = np.bincount(loads.place[:-1], loads.load_gbs[:-1] * np.diff(loads.time_ns), len(bw_gbs))
    sent_bytes[~np.isfinite(bw_gbs)] = 0
    # Packet overhead, a calibrated collective's lost efficiency and a multicast's branches all add to the load.
    # Each port of a controller also shows the load of the others.
    has_extras = not program and (fabric.packet_overhead_bytes or not np.isnan(legs.head_ns).all())
    if has_extras or fabric.controller_ports or "multicast" in trace.transactions.type:
        assert (carried_bytes >= sent_bytes * (1 - 1e-6)).all()
    else:
        assert carried_bytes == approx(sent_bytes, rel=1e-6, abs=1e-3)


def test_a_lone_transfer_takes_its_formula(prepare):
    for seed in range(100, 115):
        chip, transactions = contended_case(seed)
        spaced = [row | {"at_ns": position * 10_000, "after": []} for position, row in enumerate(transactions)]
        fabric, simulation = prepare(chip, spaced)
        trace = simulation.run()
        paths = ([fabric.names[node] for node in trace.routes[route][::2]] for route in trace.transactions.route)
        expected_ns = [
            formula_from_the_file(chip, path, row["nbytes"]) for path, row in zip(paths, spaced, strict=True)
        ]
        assert trace.transactions.formula_ns == approx(expected_ns), seed
        if prepare.counts_cycles:  # a transfer waits for the clock, and each hop takes at least a cycle
            hops = np.diff(trace.routes.offsets)[trace.transactions.route] // 2
            assert (trace.transactions.total_ns <= np.array(expected_ns) * 1.02 + hops + 2).all(), seed
        else:
            assert trace.transactions.total_ns == approx(expected_ns), seed
            assert not len(trace.waits.wait_ns), seed


@pytest.mark.parametrize("seed", range(200, 240))
def test_a_contended_run_keeps_its_dependencies_and_accounts_for_all_time_and_bytes(prepare, seed):
    chip, transactions = contended_case(seed)
    fabric, simulation = prepare(chip, with_reads(transactions))
    trace = simulation.run()
    assert len(trace.waits.wait_ns)
    assert_waits_sum_to_actual_minus_formula(trace)
    assert_loads_carry_every_byte_within_bandwidth(fabric, trace)
    end_ns = dict(zip(trace.transactions.id, trace.transactions.end_ns, strict=True))
    ready_ns = [max([row.get("at_ns", 0), *map(end_ns.get, row.get("after", ()))]) for row in transactions]
    assert trace.transactions.start_ns == approx(ready_ns, abs=1e-6)


@pytest.mark.parametrize("name", bundled("workload"))
def test_bundled_workloads_account_for_all_time_and_bytes(prepare, name):
    work = load_workload(name)
    chip = load_topology(work.topology)
    is_large = "gpu" in Fabric(chip).nodes_of_kind or chip.memories
    if prepare.counts_cycles and is_large:  # long flits keep gigabytes quick
        chip = replace(chip, clock_ghz=0.01)
    fabric, simulation = prepare(chip, work)
    trace = simulation.run()
    assert trace.makespan_ns > 0
    assert_waits_sum_to_actual_minus_formula(trace)
    assert_loads_carry_every_byte_within_bandwidth(fabric, trace, simulation._program)


def test_a_transfer_waits_for_a_channel(prepare):
    nodes = {"a": {"kind": "pe_dma", "channels": 1}, "b": {"kind": "hbm"}}
    chip = {"nodes": nodes, "links": [{"src": "a", "dst": "b", "bw_gbs": 10}]}
    trace = prepare(chip, [dma(name, "a", "b", 1000) for name in "xy"])[1].run()
    assert trace.transactions.total_ns == approx([100, 200])
    assert (trace.delays.cause.tolist(), trace.waits_of(1)) == ([Cause.CHANNEL], [(0, approx(100))])


def test_leaving_out_the_loads_changes_no_time(prepare):
    full, bare = (prepare(*contended_case(3), with_loads=with_loads)[1].run() for with_loads in (True, False))
    assert len(full.loads.place) and not len(bare.loads.place)
    assert bare.transactions.total_ns.tolist() == full.transactions.total_ns.tolist()


def test_leaving_out_the_waits_changes_no_time(prepare):
    chip, transfers = contended_case(3)
    full, bare = (prepare(chip, with_reads(transfers), with_waits=with_waits)[1] for with_waits in (True, False))
    bare.finish()
    trace = full.run()
    assert len(trace.waits.place)
    assert bare.transactions().total_ns.tolist() == trace.transactions.total_ns.tolist()


def test_progress_rises_and_a_cancelled_run_continues_to_the_same_result(prepare):
    inputs, seen = (load_topology("mesh"), load_workload("mesh_tour")), []

    def cancel_half_way(fraction):
        seen.append(fraction)
        if fraction > 0.5:
            raise InterruptedError

    simulation = prepare(*inputs)[1]
    with pytest.raises(InterruptedError):
        simulation.run(cancel_half_way)
    assert seen == sorted(seen) and seen[-1] < 1
    assert simulation.run().transactions.total_ns.tolist() == prepare(*inputs)[1].run().transactions.total_ns.tolist()


def test_an_unknown_engine_is_refused_with_the_known_ones():
    router = Router(Fabric(load_topology("five_node")))
    assert problems(lambda: Simulation(router, engine="flits")) == [
        f"engine: there is no engine 'flits'; choose from {', '.join(ENGINES)}"
    ]


def two_ports(pe=None, **sections):
    """Two DMA engines and two memories of 8 GB/s on a router. Every link is 32 GB/s, and a head takes 20 ns."""
    nodes = {name: {"kind": "pe_dma", **(pe or {})} for name in ("pe0", "pe1")} | {"noc": {"kind": "router"}}
    nodes |= {name: {"kind": "hbm", "bw_gbs": 8} for name in ("port0", "port1")}
    links = [{"src": "noc", "dst": ["pe*", "port*"], "bw_gbs": 32, "latency_ns": 10}]
    return {"nodes": nodes, "links": links, **sections}


def drain_ns(prepare, chip, rows, reads):
    """Run transfers of 16 kB, given as (PE, port, priority). Return each one's time without its heads."""
    if prepare.serialises:
        pytest.skip("this engine shares nothing")
    work = [
        dma(f"t{number}", *(port, pe) if reads else (pe, port), 16_000, priority=priority)
        | {"type": "dma_read" if reads else "dma"}
        for number, (pe, port, priority) in enumerate(rows)
    ]
    trace = prepare(chip, work)[1].run()
    assert_waits_sum_to_actual_minus_formula(trace)
    return trace.transactions.total_ns - 20 * (1 + reads)


both_ways = pytest.mark.parametrize("reads", [False, True])


@both_ways
def test_a_higher_priority_has_a_memory_first(prepare, reads):
    rows = [("pe0", "port0", 0), ("pe1", "port0", 1)]
    assert drain_ns(prepare, two_ports(), rows, reads) == approx([4000, 2000], rel=0.02)


@both_ways
def test_ports_share_their_controller(prepare, reads):
    chip = two_ports(controllers={"bank": {"among": "port*"}})
    assert drain_ns(prepare, chip, [("pe0", "port0", 0), ("pe1", "port1", 0)], reads) == approx([4000] * 2, rel=0.02)
    ranked = [("pe0", "port0", 0), ("pe1", "port1", 1)]
    assert drain_ns(prepare, chip, ranked, reads) == approx([4000, 2000], rel=0.02)


@both_ways
def test_a_starters_transfers_share_its_bytes_in_flight(prepare, reads):
    chip = two_ports({"outstanding_bytes": 160})  # 4 GB/s over a round trip of 40 ns
    assert drain_ns(prepare, chip, [("pe0", "port0", 0)], reads) == approx([4000], rel=0.002)
    assert drain_ns(prepare, chip, [("pe0", "port0", 0), ("pe0", "port1", 0)], reads) == approx([8000] * 2, rel=0.02)
    ranked = [("pe0", "port0", 0), ("pe0", "port1", 1)]
    assert drain_ns(prepare, chip, ranked, reads) == approx([8000, 4000], rel=0.02)


@pytest.mark.parametrize("seed", range(300, 315))
def test_a_run_with_every_limit_accounts_for_all_time_and_bytes(prepare, seed):
    chip, transactions = contended_case(seed)
    limits = {"outstanding_bytes": 256, "issue_ns": 3}
    nodes = {name: node | limits if at % 2 else node for at, (name, node) in enumerate(chip["nodes"].items())}
    ranked = [row | {"priority": at % 4 - 1} for at, row in enumerate(with_reads(transactions))]
    fabric, simulation = prepare(chip | {"nodes": nodes}, ranked)
    trace = simulation.run()
    assert_waits_sum_to_actual_minus_formula(trace)
    assert_loads_carry_every_byte_within_bandwidth(fabric, trace)
