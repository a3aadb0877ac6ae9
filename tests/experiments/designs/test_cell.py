from pathlib import Path

import pytest
import yaml
from building import dma, workload
from pytest import approx
from random_cases import contended_case
from small_chips import EXCHANGE, LAUNCH, MESH, STACKS, STREAM

from aisim_gui.design.design import Design
from aisim_gui.experiments.designs.cell import run_cell

WIRE = "nodes: {a: {kind: pe_dma, %s}, m: {kind: hbm, overhead_ns: 90}}\nlinks: [{src: a, dst: m, bw_gbs: 100}]"


def cell(chip, *transactions):
    return run_cell(Design(Path("chip.yaml"), chip.encode()), workload(list(transactions)))


@pytest.mark.parametrize(
    ("chip", "transactions", "makespan_ns", "lower_bound_ns", "setter"),
    [
        # Each memory sends 400 kB at 50 GB/s, after 10 ns of overhead.
        (STACKS, [STREAM], 8010, 8000, "the bandwidth of hbm0"),
        # One channel takes three transfers of 90 + 10 ns in turn.
        (WIRE % "channels: 1", [dma(name, "a", "m", 1000) for name in "xyz"], 300, 300, "the channels of a"),
        # x and y share the link for 20 ns. On an idle chip, z would start at 100 + 5 ns.
        (
            WIRE % "",
            [dma("z", "a", "m", 1000, after=["x"], delay_ns=5), dma("x", "a", "m", 1000), dma("y", "a", "m", 1000)],
            215,
            205,
            "the longest chain",
        ),
    ],
)
def test_the_lower_bound_names_what_sets_it(chip, transactions, makespan_ns, lower_bound_ns, setter):
    found = cell(chip, *transactions)
    assert (found.makespan_ns, found.lower_bound_ns) == approx((makespan_ns, lower_bound_ns))
    assert found.over_bound == approx(makespan_ns / lower_bound_ns)
    assert found.lower_bound_by.startswith(setter)


def test_p99_leaves_out_barriers():
    """Latencies of 100 and 200 ns."""
    transfers = [dma(name, "a", "m", 1000) for name in "xy"]
    assert cell(WIRE % "channels: 1", *transfers, {"id": "b", "type": "barrier", "after": ["y"]}).p99_ns == approx(199)


def test_no_run_beats_its_lower_bound():
    cases = [(yaml.safe_dump(chip), work) for chip, work in map(contended_case, range(20))]
    for chip, transactions in (*cases, (MESH, [LAUNCH, EXCHANGE])):
        found = cell(chip, *transactions)
        assert 0 < found.lower_bound_ns <= found.makespan_ns * (1 + 1e-9)
