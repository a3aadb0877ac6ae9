"""Reads, host accesses and addresses, worked out by hand."""

import pytest
from building import assert_problems, dma, problems, run
from pytest import approx

READER = """
    nodes:
      pe: {kind: pe_dma, overhead_ns: 2, channels: 1}
      noc: {kind: router, overhead_ns: 1}
      hbm: {kind: hbm, overhead_ns: 20, slots: 1, channels: 1, capacity_bytes: 4096}
    links:
      - {src: pe, dst: noc, bw_gbs: 100, latency_ns: 3}
      - {src: noc, dst: hbm, bw_gbs: 50}
"""
HOST = """
    nodes:
      sip.pcie_ep: {kind: pcie_ep, overhead_ns: 100}
      sip.io_cpu: {kind: io_cpu, overhead_ns: 10}
      sip.cube.noc: {kind: router, overhead_ns: 1, bw_gbs: 50}
      sip.cube.m_cpu: {kind: m_cpu, overhead_ns: 5}
      sip.cube.hbm: {kind: hbm, overhead_ns: 20}
    links:
      - {src: sip.pcie_ep, dst: sip.io_cpu, latency_ns: 2, bw_gbs: 60}
      - {src: sip.io_cpu, dst: sip.cube.noc, latency_ns: 3}
      - {src: sip.cube.noc, dst: sip.cube.m_cpu, latency_ns: 1}
      - {src: sip.cube.noc, dst: sip.cube.hbm, latency_ns: 4}
"""
WRITE = {"id": "write", "type": "memory_write", "dst": "sip.cube.hbm", "nbytes": 1000}
READ = {"id": "read", "type": "memory_read", "src": "sip.cube.hbm", "nbytes": 1000}


def dma_read(name, nbytes=1000, **source):
    return {"id": name, "type": "dma_read", "dst": "pe", "nbytes": nbytes, **(source or {"src": "hbm"})}


def test_a_read_goes_out_empty_and_pays_the_memory_once():
    row = run(READER, [dma_read("x")])["x"]
    # Out 2 + 3 + 1 + 20, back 1 + 3 + 2, drain 1000 / 50.
    assert (row["total_ns"], row["formula_ns"], row["path"]) == (52, 52, ["pe", "noc", "hbm"])


def test_a_read_holds_the_readers_channel_throughout():
    row = run(READER, [dma_read("x"), dma_read("y")])["y"]
    assert (row["total_ns"], row["waits"]) == (104, {"pe": 52})


def test_a_read_shares_the_way_back_and_takes_no_channel_of_the_memory():
    results = run(READER, [dma("stream", "hbm", "noc", 4096, at_ns=60), dma_read("x", 1000, src="hbm", at_ns=100)])
    # 1000 bytes at 25 GB/s, where alone they would go at 50.
    assert results["x"]["waits"] == approx({"hbm->noc": 20})


def test_the_payload_of_a_read_has_its_own_route():
    loop = """
        nodes: {pe: {kind: pe_dma}, hbm: {kind: hbm}, back: {kind: router, overhead_ns: 7}}
        links:
          - {src: pe, dst: hbm, directed: true, bw_gbs: 1, latency_ns: 2}
          - {src: hbm, dst: back, directed: true, bw_gbs: 100}
          - {src: back, dst: pe, directed: true}
    """
    row = run(loop, [dma_read("x")])["x"]
    assert (row["total_ns"], row["path"]) == (2 + 7 + 10, ["pe", "hbm"])


@pytest.mark.parametrize("request_", [WRITE, READ])
def test_a_host_access_calls_at_each_stop_and_uses_a_place_that_it_passes_twice_once(request_):
    (row,) = run(HOST, [request_]).values()
    # Out: overheads 100 + 10 + 1 + 5 + 1 + 20 and wires 2 + 3 + 1 + 1 + 4 make 148. Back is that less the memory's 20.
    # The drain is 1000 / 50; using the noc twice would double it.
    assert (row["total_ns"], row["formula_ns"]) == (148 + 128 + 20, 296)
    assert [name.rpartition(".")[2] for name in row["path"]] == ["pcie_ep", "io_cpu", "noc", "m_cpu", "noc", "hbm"]


@pytest.mark.parametrize(("request_", "link"), [(WRITE, "sip.pcie_ep->sip.io_cpu"), (READ, "sip.io_cpu->sip.pcie_ep")])
def test_a_write_loads_the_way_out_and_a_read_the_way_back(request_, link):
    results = run(HOST.replace(", bw_gbs: 50", ""), [request_ | {"id": name, "nbytes": 600} for name in "xy"])
    assert results["y"]["waits"] == approx({link: 10})


def test_a_host_access_holds_a_channel_of_its_entry_until_it_is_back():
    results = run(HOST.replace("overhead_ns: 100", "overhead_ns: 100, channels: 1"), [WRITE, READ])
    assert results["read"]["waits"] == {"sip.pcie_ep": 296}


def test_a_completion_goes_round_a_one_way_link():
    one_way = HOST.replace("latency_ns: 4}", "latency_ns: 4, directed: true}").rstrip()
    back = "\n      - {src: sip.cube.hbm, dst: sip.cube.noc, latency_ns: 9, directed: true}"
    assert run(one_way + back, [WRITE])["write"]["total_ns"] == 296 - 4 + 9


def test_a_kind_that_the_topology_lacks_is_skipped():
    row = run(HOST.replace("kind: m_cpu", "kind: block"), [WRITE])["write"]
    # Out: 100 + 10 + 1 + 20 and wires 2 + 3 + 4 make 140.
    assert row["total_ns"] == 140 + 120 + 20
    assert run(READER, [WRITE | {"dst": "hbm"}])["write"]["path"] == ["hbm"]


def test_stops_are_chosen_by_shared_segments_and_then_by_head_time():
    chip = """
        nodes:
          other.pcie: {kind: pcie_ep}
          sip.a_far: {kind: pcie_ep}
          sip.b_near: {kind: pcie_ep}
          sip.cube.hbm: {kind: hbm}
        links:
          - {src: other.pcie, dst: sip.cube.hbm, latency_ns: 1}
          - {src: sip.a_far, dst: sip.cube.hbm, latency_ns: 9}
          - {src: sip.b_near, dst: sip.cube.hbm, latency_ns: 5}
    """
    assert run(chip, [WRITE])["write"]["path"] == ["sip.b_near", "sip.cube.hbm"]


def test_an_address_stands_for_its_memory():
    by_address = [
        {"id": "w", "type": "dma", "src": "pe", "dst_pa": "0x400", "nbytes": 1000},
        dma_read("r", src_pa=3096, after=["w"]),
    ]
    results = run(READER, by_address)
    assert [(row["path"][-1], row["total_ns"]) for row in results.values()] == [("hbm", 26 + 20), ("hbm", 52)]
    host = [{"type": "memory_write", "dst_pa": 0, "nbytes": 1000}, {"type": "memory_read", "src_pa": 8, "nbytes": 1000}]
    assert [row["formula_ns"] for row in run(HOST, host).values()] == [296, 296]


def test_every_request_that_does_not_fit_is_named_at_its_line():
    work = """
        transactions:
          - {src: pe, dst: hmb, nbytes: 1}
          - {type: dma_read, dst: pe, src_pa: 3097, nbytes: 1000}
          - {type: memory_write, dst_pa: 0x01_00_00_0000000000, nbytes: 1}
    """
    assert_problems(
        problems(run, READER, work),
        "work.yaml:2: dst: … did you mean 'hbm'?",
        "work.yaml:3: src_pa: … run past the end of hbm",
        "work.yaml:4: dst_pa: … unmapped: the last package is 0",
    )
    two_memories = {"nodes": {"cube.hbm": {"kind": "hbm", "count": 2}}}
    assert_problems(problems(run, two_memories, [WRITE | {"dst": "cube"}]), "is a group; name a node in it")
