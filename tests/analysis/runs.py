"""Runs that are small enough to work out by hand, for the tests of analyses and of the panels that draw them."""

from building import dma, traced

from aisim_gui.analysis.result import Result
from aisim_gui.design.loading import load_topology


def on_five_nodes(transactions):
    return Result(*traced(load_topology("five_node"), transactions))


def tour():
    """To hbm: overhead 2, wire 2, overhead 1, wire 5, overhead 20 in its one slot, and a drain at 100 GB/s.

    alone     0-130, draining from 30.
    shared_a  200-410. Drains alone from 230 to 250 (2 kB), and then 8 kB at half rate.
    shared_b  200-430. Waits for the slot from 210 to 230, drains 8 kB at half rate from 250, and then 2 kB alone.
    large     500-730, draining from 530.
    small     500-743. Waits for the channel until 730, then 2 + 2 + 1 + 1 + 2 of head and 5 of drain at 200 GB/s.
    """
    return on_five_nodes(
        [
            dma("alone", "dma0", "hbm", 10_000),
            dma("shared_a", "dma0", "hbm", 10_000, at_ns=200),
            dma("shared_b", "dma1", "hbm", 10_000, at_ns=200),
            dma("large", "dma0", "hbm", 20_000, at_ns=500),
            dma("small", "dma0", "sram", 1000, at_ns=500),
        ]
    )


def launch():
    """Only the two memories have overheads (10 ns) or bandwidths (10 GB/s), and no wire takes time.

    pe0 reads x from hbm (0-110) and w from sram (0-60) at once, and then writes y to hbm (110-140).
    pe1 reads an empty v from sram (0-10). A lone transfer follows (180-200).
    """
    nodes = {
        "pe0.dma": {"kind": "pe_dma"},
        "pe1.dma": {"kind": "pe_dma"},
        "noc": {"kind": "router"},
        "hbm": {"kind": "hbm", "overhead_ns": 10, "bw_gbs": 10},
        "sram": {"kind": "sram", "overhead_ns": 10, "bw_gbs": 10},
    }
    links = [{"src": name, "dst": "noc"} for name in nodes if name != "noc"]
    args = [
        {"name": "v", "shards": [{"pe": "pe1", "nbytes": 0, "memory": "sram"}]},
        {"name": "x", "shards": [{"pe": "pe0", "nbytes": 1000, "memory": "hbm"}]},
        {"name": "w", "shards": [{"pe": "pe0", "nbytes": 500, "memory": "sram"}]},
        {"name": "y", "access": "write", "shards": [{"pe": "pe0", "nbytes": 200, "memory": "hbm"}]},
    ]
    work = [{"id": "kernel", "type": "kernel_launch", "args": args}, dma("later", "pe1.dma", "hbm", 100, at_ns=180)]
    return Result(*traced({"nodes": nodes, "links": links}, work))


def long_route():
    """30 links of 1 ns each, but for the 13th, which takes 50 and is the narrowest: 79 of wire and 100 of drain."""
    nodes = {f"n{index}": {"kind": "router"} for index in range(31)}
    links = [{"src": f"n{index}", "dst": f"n{index + 1}", "latency_ns": 1} for index in range(30)]
    links[12] |= {"latency_ns": 50, "bw_gbs": 10}
    return Result(*traced({"nodes": nodes, "links": links}, [dma("far", "n0", "n30", 1000)]))


def instant():
    """A launch with no tensor, which takes no time."""
    return on_five_nodes([{"id": "nothing", "type": "kernel_launch", "args": [{"value": 1}]}])
