"""Small networks for the packet engine's tests. A flit is 16 bytes, and a link carries one in each cycle of 1 ns."""

from building import topology

FLIT = 16


def grid(shape="mesh", size=(4, 4), router_ns=4, link_ns=1, **system):
    """Tile N has the sender tN.n, and the router tN.r."""
    tile = {
        "nodes": {"n": {"kind": "gpu", "loopback": True}, "r": {"kind": "router", "overhead_ns": router_ns}},
        "links": [{"src": "n", "dst": "r", "bw_gbs": FLIT, "latency_ns": 1}],
    }
    return {
        "system": {"engine": "packets", "ns_per_mm": 0, **system},
        "templates": {"tile": tile},
        "nodes": {"t": {"template": "tile", "grid": list(size)}},
        "links": [{"connect": shape, "among": "t*.r", "bw_gbs": FLIT, "latency_ns": link_ns}],
    }


def grid_topology(*arguments, **keys):
    return topology(grid(*arguments, **keys))


def one_way_ring(count, **system):
    nodes = {f"n{i}": {"kind": "gpu"} for i in range(count)} | {f"r{i}": {"kind": "router"} for i in range(count)}
    links = [{"src": f"n{i}", "dst": f"r{i}", "bw_gbs": FLIT} for i in range(count)]
    links += [{"src": f"r{i}", "dst": f"r{(i + 1) % count}", "bw_gbs": FLIT, "directed": True} for i in range(count)]
    return {"system": {"engine": "packets", **system}, "nodes": nodes, "links": links}
