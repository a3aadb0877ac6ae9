"""An example of a custom component: an HBM that stops for refresh. Run it with `python hbm_refresh.py`."""

from aisim_gui import Component, GraphEngine, load_topology

REFRESH_INTERVAL_NS = 3900.0  # illustrative values
REFRESH_NS = 260.0


class RefreshingHbm(Component):
    """An HBM that stalls every access during the first REFRESH_NS of each interval."""

    def stall_ns(self, now_ns: float, nbytes: int) -> float:
        return max(REFRESH_NS - now_ns % REFRESH_INTERVAL_NS, 0.0)


def write_times_ns(starts_ns: list[float], hbm: type[Component]) -> list[float]:
    """Time a 10 kB write that begins at each of `starts_ns`."""
    engine = GraphEngine(load_topology("five_node"), component_overrides={"hbm": hbm})
    handles = [
        engine.submit({"type": "dma", "src": "dma0", "dst": "hbm", "nbytes": "10 kB", "at_ns": start_ns})
        for start_ns in starts_ns
    ]
    return [engine.get_completion(handle)[1]["total_ns"] for handle in handles]


def main() -> None:
    starts_ns = [0.0, 1000.0, 4000.0]
    plain_ns, refreshing_ns = write_times_ns(starts_ns, Component), write_times_ns(starts_ns, RefreshingHbm)
    print(f"{'start (ns)':>12}{'plain (ns)':>12}{'with refresh (ns)':>19}")
    for start, plain, refreshing in zip(starts_ns, plain_ns, refreshing_ns, strict=True):
        print(f"{start:12g}{plain:12g}{refreshing:19g}")


if __name__ == "__main__":
    main()
