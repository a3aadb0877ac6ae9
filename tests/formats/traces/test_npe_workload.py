import json

import pytest

from aisim_gui.design.loading import identify_workload


@pytest.fixture
def text(files):
    return (files / "two_phases.json").read_text(encoding="utf-8")


def test_phases_follow_each_other_and_small_packets_pay_more_overhead(replay, text):
    run = replay(text)
    # Packets of 272 B get half of 32 B per cycle.
    assert run.times["phase0.transfer0"] == (5, 5 + 40 + 9 * 3 + 2720 / 16)
    assert run.times["phase1.transfer0"] == (242 + 20, 262 + 40 + 9 * 6 + 100)
    assert run.specs["phase1"].measured_end_ns == 500
    assert run.capture.notes == ("the 2 phases run one after another, whereas tt-npe starts all phases at once",)


def test_the_golden_result_is_only_shown(replay, text):
    assert replay(text.replace('"golden_result": {"cycles": 500},', "")).makespan_ns == replay(text).makespan_ns


def one_phase(*changes):
    ends = {"src_x": 1, "src_y": 1, "dst_x": 2, "dst_y": 1, "noc_type": "NOC_0"}
    transfers = [{"packet_size": 2810, "num_packets": 40, **ends, **change} for change in changes]
    return json.dumps({"phases": [{"transfers": transfers}]})


@pytest.mark.parametrize(("rate", "cycles"), [(0, 4000), (28.1, 4000), (50, 4000), (14.05, 8000), (1, 112_400)])
def test_an_injection_rate_below_the_tiles_own_paces_a_transfer(replay, rate, cycles):
    run = replay(one_phase({"injection_rate": rate}))
    assert run.makespan_ns == 49 + cycles
    assert sum(spec.nbytes for spec in run.specs.values()) == 112_400
    assert run.capture.notes == ()


def test_transfers_of_two_chips_are_not_run_on_one(replay, refusal):
    assert replay(one_phase({"device_id": 3}, {"device_id": 3})).makespan_ns == 49 + 8000
    assert "device_id: devices 0 and 1 both send" in refusal(one_phase({}, {"device_id": 1}))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"num_packets": 10', '"num_packets": 0', "t.json:5: num_packets:"),
        ('"dst_x": 3', '"dst_x": 30', "t.json:5: dst_x: wormhole has no tile x30y2"),
        ('"mcast_end_y": 2', '"mcast_end_y": null', "t.json:9: give dst_x and dst_y, or all of"),
        ('"NOC_0"', '"NOC0"', "t.json:6: noc_type: unknown value 'NOC0'; did you mean 'NOC_0'?"),
        ('"transfers"', '"transfer"', "t.json:4: transfers: is required"),
    ],
)
def test_mistakes(refusal, text, old, new, message):
    assert refusal(text.replace(old, new, 1)).startswith(message)


def test_our_own_json_may_mention_phases():
    assert identify_workload("chip.json", b'{"params": {"phases": 2}, "nodes": {}}').capture is None
