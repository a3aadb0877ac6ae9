"""2810 B drain in 100 cycles at a worker's 28.1 B per cycle, and 2320 B at a DRAM tile's 23.2."""

import json

import pytest

from aisim_gui.design.loading import identify_workload


def event(kind, stamp=0, to=(-1, -1), nbytes=2810, noc=0, at=(1, 1), **keys):
    ends = {"sx": at[0], "sy": at[1], "dx": to[0], "dy": to[1]}
    return {"proc": "NCRISC", "noc": f"NOC_{noc}", **ends, "num_bytes": nbytes, "type": kind, "timestamp": stamp} | keys


def rectangle(*corners):
    return dict(zip(("mcast_start_x", "mcast_start_y", "mcast_end_x", "mcast_end_y"), corners, strict=True))


@pytest.fixture
def text(files):
    return (files / "two_barriers.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("only", "head_ns"),
    [
        (event("READ", to=(1, 1)), 70),
        (event("READ", to=(2, 1)), 70 + 9 * 10),
        (event("READ", to=(1, 4), noc=1), 70 + 9 * 12),
        (event("READ", to=(7, 9)), 70 + 9 * 22),
        (event("READ", to=(0, 5), nbytes=2320), 70 + 9 * 22 + 127),
        (event("WRITE_", to=(3, 2)), 70 + 9 * 22),
        (event("WRITE_", to=(3, 2), posted=True), 40 + 9 * (2 + 1)),
        (event("WRITE_", to=(3, 2), noc=1, posted=True), 40 + 9 * (11 + 8)),
        (event("WRITE_", to=(0, 1), nbytes=2400, noc=1), 70 + 9 * 10 + 127),
        (event("WRITE_MULTICAST", **rectangle(4, 1, 6, 2)), (4 + 16 * 6) + (40 + 9 * 6) + (30 + 9 * (7 + 11))),
        (event("WRITE_MULTICAST", noc=1, posted=True, **rectangle(6, 2, 4, 1)), (4 + 16 * 18) + (40 + 9 * 18)),
    ],
)
def test_a_lone_transfer(replay, only, head_ns):
    assert replay([only]).makespan_ns == head_ns + 100


def test_a_multicast_reaches_the_other_workers_of_its_rectangle(replay):
    run = replay([event("WRITE_MULTICAST", at=(4, 1), **rectangle(4, 0, 6, 2))])
    assert run.specs["x4y1.ncrisc.multicast0"].dst == ("x6y1", "x4y2", "x6y2")


@pytest.mark.parametrize(
    ("first", "between", "linked"),
    [({}, [], True), ({"linked": False}, [], False), ({}, [event("WRITE_BARRIER_START", 5)], False)],
)
def test_a_multicast_follows_the_path_of_an_open_one(replay, first, between, linked):
    corners = rectangle(2, 1, 3, 2)
    run = replay([event("WRITE_MULTICAST", **corners, **first), *between, event("WRITE_MULTICAST", 9, **corners)])
    assert [run.specs[f"x1y1.ncrisc.multicast{number}"].linked for number in (0, 1)] == [False, linked]


def test_a_tiles_processors_do_not_wait_for_each_other_to_issue(replay):
    run = replay([event("READ", 0, (2, 1), 0), event("READ", 0, (2, 1), 0, noc=1, proc="BRISC")])
    assert list(run.times.values()) == [(0, 160), (0, 160)]


def test_a_payload_travels_from_the_far_end_to_the_reader(replay):
    # Both payloads cross x2y1 -> x3y1, at 32 B per cycle with 272 B more each. The requests share no limit.
    reads = [event("READ", at=(3, 1), to=(1, 1), nbytes=2928), event("READ", at=(4, 1), to=(2, 1), nbytes=2928)]
    assert replay(reads).makespan_ns == 160 + 2 * 3200 / 32


def test_a_worker_answers_one_read_after_another(replay):
    run = replay([event("READ", at=(x, 1), to=(1, 1)) for x in (2, 3, 4)])
    assert [end_ns for _, end_ns in run.times.values()] == [260, 360, 460]


def test_a_workers_memory_limits_both_networks_together(replay):
    # 28.1 B per cycle in on each network and out on one would be 84.3, so each gets a third of 60.
    events = [event("WRITE_", at=(1, 2), to=(2, 2)), event("WRITE_", at=(3, 2), to=(2, 2), noc=1)]
    assert replay([*events, event("WRITE_", at=(2, 2), to=(3, 2))]).makespan_ns == 160 + 2810 / 20


def test_cycles_follow_the_chips_clock(replay):
    events = [{"zone": "KERNEL", "timestamp": 5}, event("WRITE_", 140, at=(1, 2), to=(3, 2), nbytes=6090)]
    expected_ns = 100, (135 + 3 * 26 + 4 * 8 + 9 * 17 + 100) / 1.35
    assert replay(events, "blackhole").times["x1y2.ncrisc.write0"] == pytest.approx(expected_ns)


def test_recorded_times_and_the_empty_barrier_at_the_end(replay, text):
    run = replay(text)
    assert run.times == {
        "x1y1.ncrisc.read0": (100, 360),
        "x1y1.ncrisc.read_barrier0": (360, 360),
        "x1y1.ncrisc.read1": (1000, 1170),
        "x1y1.ncrisc.read2": (1030, 1417),
        "x1y1.ncrisc.read_barrier1": (1417, 1417),
    }
    barriers = [spec for spec in run.specs.values() if spec.type == "barrier"]
    assert [(spec.node, spec.measured_end_ns) for spec in barriers] == [("x1y1", 900), ("x1y1", 1500)]


def test_closed_loop_resumes_as_long_after_the_simulated_end_as_after_the_measured_one(replay, text):
    run = replay(text, closed_loop=True)
    assert run.times["x1y1.ncrisc.read1"] == (460, 630)
    assert run.times["x1y1.ncrisc.read2"] == (490, 877)
    assert run.makespan_ns == 877
    assert run.specs["x1y1.ncrisc.read_barrier1"].measured_start_ns == 1000


@pytest.mark.parametrize("stall", [0, 300, 10**6])
@pytest.mark.parametrize("compute", [20, 50_000])
def test_closed_loop_keeps_compute_time_and_drops_the_measured_stall(replay, stall, compute):
    barrier = [event("READ_BARRIER_START", 10), event("READ_BARRIER_END", 10 + stall)]
    run = replay([event("READ", 0, (1, 1)), *barrier, event("READ", 10 + stall + compute, (1, 1))], closed_loop=True)
    assert run.makespan_ns == 170 + compute + 170


def test_a_barrier_ends_no_sooner_than_its_shifted_start(replay):
    def round_at(stamp):
        return [event("READ", stamp, (1, 1)), event("READ_BARRIER_START", stamp + 500)]

    run = replay([*round_at(0), *round_at(594), *round_at(1188)], closed_loop=True)
    assert [run.times[f"x1y1.ncrisc.read{number}"][0] for number in range(3)] == [0, 594, 1188]
    assert run.makespan_ns == 1188 + 170


def test_closed_loop_keeps_the_time_around_an_empty_barrier(replay):
    waits = [event("READ_BARRIER_START", 10), event("READ_BARRIER_END", 1906)]
    waits += [event("WRITE_BARRIER_START", 2000), event("WRITE_BARRIER_END", 2080)]
    run = replay([event("READ", 0, (1, 1)), *waits, event("READ", 3000, (1, 1))], closed_loop=True)
    assert run.times["x1y1.ncrisc.read1"][0] == 170 + 94 + 1000


@pytest.mark.parametrize("kind", ["READ_BARRIER_START", "READ_BARRIER_WITH_TRID", "FULL_BARRIER"])
@pytest.mark.parametrize(("next_stamp", "compute"), [(40, 30), (400, 94), (9000, 9000 - 400 - 100)])
def test_a_barrier_that_has_no_end_stamp(replay, kind, next_stamp, compute):
    run = replay([event("READ", 0, (1, 1)), event(kind, 10), event("READ", next_stamp, (1, 1))], closed_loop=True)
    assert run.times["x1y1.ncrisc.read1"][0] == 170 + compute
    assert run.capture.notes == ()


def test_a_full_barrier_waits_for_both_directions(replay):
    run = replay([event("READ", 0, (1, 1)), event("WRITE_WITH_TRID", 1, (2, 1)), event("FULL_BARRIER", 2)])
    assert run.specs["x1y1.ncrisc.full_barrier0"].after == ("x1y1.ncrisc.read0", "x1y1.ncrisc.write0")


def test_a_barrier_on_a_transaction_id_leaves_the_newer_reads_in_flight(replay):
    batch, wait = ["READ_SET_TRID", "READ", "READ"], ["READ_BARRIER_WITH_TRID"]
    run = replay([event(kind, stamp, (2, 1)) for stamp, kind in enumerate(batch + batch + wait + wait)])
    assert run.specs["x1y1.ncrisc.read_barrier0"].after == ("x1y1.ncrisc.read0", "x1y1.ncrisc.read1")
    assert run.specs["x1y1.ncrisc.read_barrier1"].after == ("x1y1.ncrisc.read2", "x1y1.ncrisc.read3")


@pytest.mark.parametrize(
    ("sizes", "noted"),
    [([8160, 32, 8160], "8160 in 2 events"), ([8160, 131_040], "131040 in 1 event"), ([8160, 8192], None)],
)
def test_the_largest_size_that_the_profiler_can_write_is_noted(replay, sizes, noted):
    notes = replay([event("READ", 0, (2, 1), nbytes) for nbytes in sizes]).capture.notes
    assert [note.partition(",")[0] for note in notes] == ([f"num_bytes is {noted}"] if noted else [])


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings(replay, text, encoding):
    capture = identify_workload("t.json", text.replace("BRISC-KERNEL", "größe").encode(encoding)).capture
    assert capture.recording == replay(text).capture.recording


def test_a_barrier_waits_for_its_own_direction_and_processor(replay):
    transfers = [event("WRITE_", 0, (2, 1)), event("READ", 1, (7, 9)), event("WRITE_", 0, (7, 9), noc=1, proc="BRISC")]
    run = replay([*transfers, event("WRITE_BARRIER_START", 2), event("WRITE_BARRIER_END", 180)])
    barrier = run.specs["x1y1.ncrisc.write_barrier0"]
    assert (barrier.after, barrier.measured_end_ns) == (("x1y1.ncrisc.write0",), 180)


@pytest.mark.parametrize("change", ["delete", "unstamp", -(10**6), -300, 40, 10**6])
def test_recorded_times_read_no_completion_stamp(replay, text, change):
    events = []
    for each in json.loads(text):
        if each.get("type") != "READ_BARRIER_END" and each.get("zone_phase") != "end":
            events.append(each)
        elif change != "delete":
            events.append(each | {"timestamp": None if change == "unstamp" else each["timestamp"] + change})
    assert replay(events).times == replay(text).times


def test_a_processor_is_the_same_in_another_spelling(replay, text):
    assert replay(text.replace("NCRISC", " ncrisc.", 1)).specs == replay(text).specs


def test_numbers_may_be_text(replay, text):
    events = [{key: str(value) for key, value in each.items()} for each in json.loads(text)]
    assert replay(events).specs == replay(text).specs


def test_the_order_of_the_file_plays_no_part(replay, text):
    assert replay(json.loads(text)[::-1], closed_loop=True).specs == replay(text, closed_loop=True).specs


@pytest.mark.parametrize(("closed_loop", "makespan_ns"), [(False, 1417), (True, 877)])
def test_a_capture_cut_anywhere_after_its_last_read(replay, text, closed_loop, makespan_ns):
    last_read_ends = text.index("9000001030}") + len("9000001030}")
    for length in range(last_read_ends, last_read_ends + 150):
        run = replay(text[:length], closed_loop=closed_loop)
        assert run.makespan_ns == makespan_ns
        assert "cut short" in run.workload.description


def test_with_state_takes_the_target_and_size_that_were_set(replay):
    states = [event("READ_SET_STATE", 0, (2, 1)), event("WRITE_SET_STATE", 1, (3, 2), nbytes=0)]
    run = replay([*states, event("READ_WITH_STATE", 10, nbytes=0), event("WRITE_WITH_STATE", 500)])
    assert run.times == {"x1y1.ncrisc.read0": (10, 270), "x1y1.ncrisc.write0": (500, 500 + 70 + 9 * 22 + 100)}


def test_other_events_are_counted_and_not_simulated(replay):
    others = [event("FABRIC_UNICAST_WRITE", 900, (2, 0)), event("FABRIC_UNICAST_WRITE", 950), event("SEMAPHORE_INC", 7)]
    run = replay([event("READ", 0, (1, 1)), *others])
    assert run.makespan_ns == 170
    assert run.capture.notes == ("not simulated: 2 FABRIC_UNICAST_WRITE, 1 SEMAPHORE_INC",)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (event("READ", to=(12, 1)), "dx: wormhole has no tile x12y1"),
        (event("READ", to=(0, 2)), "dx: tile x0y2 of wormhole only routes"),
        (event("READ"), "dx: expected a whole number"),
        (event("READ", to=(1, 1), noc=2), "noc: unknown value 'NOC_2'"),
        (event("READ", to=(1, 1), nbytes=1.5), "num_bytes: expected a whole number"),
        (event("READ", float("nan"), (1, 1)), "timestamp: expected a whole number"),
        (event("READ", None, (1, 1)), "timestamp: is required"),
        (event("READ", to=(1, 1), src_device_id=1), "src_device_id: devices '0' and '1' both issue events"),
        (event("READ_WITH_STATE"), "type: no READ_SET_STATE"),
        (event("WRITE_MULTICAST", **rectangle(5, 0, 5, 3)), "mcast_start_x: wormhole has no worker from x5y0 to x5y3"),
        (event("WRITE_MULTICAST", **rectangle(1, 1, 16, 3)), "mcast_end_x: wormhole has no tile x16y3"),
        ({"timestamp": 3}, "type: is required"),
        (7, "expected an event with keys and values"),
    ],
)
def test_a_bad_event_is_named_by_its_line(refusal, second, message):
    assert refusal([event("READ", to=(1, 1), src_device_id=0), second]).startswith(f"t.json:3: {message}")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"dx": 0', '"dx" 0', "t.json:7: not valid JSON"),
        ("9000000150},", "9000000150}", "t.json:5: not valid JSON: expected ','"),
        ("\n]", "\n]\n[]", "t.json:14: more text follows the array"),
        ('"dx": 0', '"dx": ' + "[" * 100_000, "t.json:7: holds a value that is nested too deep"),
    ],
    ids=["colon", "comma", "two arrays", "nesting"],
)
def test_bad_json(refusal, text, old, new, message):
    assert refusal(text.replace(old, new)).startswith(message)


def test_what_is_no_trace_or_no_chip_for_one(refusal, text):
    assert "holds no read or write" in refusal("[]")
    assert "not a NoC trace" in refusal('[{"name": "gemm", "start": 3}]')
    assert "has no GPU kernels" in refusal('[{"name": "gemm", "ph": "X"}]')
    assert "needs a chip with tiles named like x1y2" in refusal(text, "mesh")
    assert identify_workload("pasted", b"[me@box ~]$ nvidia-smi topo -m\n").capture is None
