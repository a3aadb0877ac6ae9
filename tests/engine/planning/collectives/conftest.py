import pytest


class Graphs:
    """Small graphs of GPUs g0, g1, ... Every link is 100 GB/s and 1000 ns unless a test says otherwise."""

    @staticmethod
    def wired(count, pairs, others=None, **link):
        nodes = {f"g{rank}": {"kind": "gpu"} for rank in range(count)} | (others or {})
        names = [[f"g{end}" if isinstance(end, int) else end for end in pair] for pair in pairs]
        links = [{"src": src, "dst": dst, "bw_gbs": 100, "latency_ns": 1000} | link for src, dst in names]
        return {"nodes": nodes, "links": links}

    def ring(self, count, **link):
        return self.wired(count, [(rank, (rank + 1) % count) for rank in range(count)], **link)

    def line(self, count):
        return self.wired(count, [(rank, rank + 1) for rank in range(count - 1)])

    def switch(self, count, reduces=False, **link):
        others = {"sw": {"kind": "switch", "reduces": reduces}}
        return self.wired(count, [(rank, "sw") for rank in range(count)], others, **link)

    @staticmethod
    def servers(*sizes):
        """Each GPU has 100 GB/s to its server's switch, and 10 GB/s to a spine that reduces. No latency."""
        nodes, links = {"spine": {"kind": "switch", "reduces": True}}, []
        for server, size in enumerate(sizes):
            nodes[f"s{server}.sw"] = {"kind": "switch"}
            for gpu in (f"s{server}.g{index}" for index in range(size)):
                nodes[gpu] = {"kind": "gpu"}
                links += [
                    {"src": gpu, "dst": f"s{server}.sw", "bw_gbs": 100},
                    {"src": gpu, "dst": "spine", "bw_gbs": 10},
                ]
        return {"nodes": nodes, "links": links}


@pytest.fixture
def graphs():
    return Graphs()
