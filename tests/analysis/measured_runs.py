"""A run with measured ends that is small enough to work out by hand."""

from analysis.runs import on_five_nodes
from building import dma


def wait(name, node, after, measured_end_ns, **more):
    return {"id": name, "type": "barrier", "node": node, "after": after, "measured_end_ns": measured_end_ns, **more}


TWO_CORES = [
    dma("alone", "dma0", "hbm", 10_000),
    dma("shared_a", "dma0", "hbm", 10_000, at_ns=200),
    dma("shared_b", "dma1", "hbm", 10_000, at_ns=200),
    wait("other", "dma1", ["shared_b"], 450),
    wait("second", "dma0", ["shared_a"], 480),
    wait("first", "dma0", ["alone"], 100),
]


def two_cores():
    """The first three transfers of `runs.tour`, each with a formula of 130, and a barrier after each.

    first   dma0    0-130, measured 100: +30%
    second  dma0  200-410, measured 480: 210 for 280, −25%
    other   dma1  200-430, measured 450: 230 for 250, −8%
    """
    return on_five_nodes(TWO_CORES)
