"""A sample of a load test's traffic at one rate, as a workload that can be analysed, played and saved."""

import json

import numpy as np

from aisim_gui.experiments.load.load_test import LoadTest
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import format_bandwidth

SAMPLE_TRANSFERS = 3000
_DEFAULT_RATE = 0.1
_MAX_FLITS, _MIN_TRANSFERS = 1_000_000, 100


def sample_workload(test: LoadTest, rate: float | None = None) -> tuple[str, str]:
    """Return the name and the YAML text of a workload whose transfers arrive at random (Poisson). Raises InputError.

    `rate` defaults to the traffic's own. The chip's `seed` fixes the sample.
    """
    traffic, wiring, fabric = test.traffic, test.wiring, test.fabric
    rate, payloads = rate or traffic.own_rate or _DEFAULT_RATE, traffic.payloads
    nbytes = traffic.sizes_bytes(wiring)
    per_ns = rate * traffic.gbs / nbytes
    flits = np.average(nbytes, weights=per_ns) / wiring.flit_bytes
    count = min(max(int(_MAX_FLITS / flits), _MIN_TRANSFERS), SAMPLE_TRANSFERS)  # so that it runs quickly as packets
    random = np.random.default_rng(fabric.topology.routers.seed)
    rows = np.searchsorted(np.cumsum(per_ns), random.random(count) * per_ns.sum()).clip(max=len(per_ns) - 1)
    gaps = -np.log1p(-random.random(count))
    at_ns = np.cumsum(gaps) / gaps.mean() / per_ns.sum()
    kept = traffic.is_active(rows, (at_ns / wiring.cycle_ns).astype(np.int64))
    kept &= Router(fabric).route_table(traffic.source[rows], traffic.target[rows])[1] >= 0
    if not kept.any():
        raise InputError(Problem("", 0, "traffic", f"{traffic.name} sends nothing that this chip can carry"))

    def entry(number: int, row: int, time_ns: float) -> str:
        src, dst = (_quoted(fabric.names[ends[row]]) for ends in (traffic.source, traffic.target))
        kind = "type: dma_read, " if payloads and payloads.is_read[row] else ""
        return f"  - {{id: t{number}, {kind}src: {src}, dst: {dst}, nbytes: {nbytes[row]}, at_ns: {time_ns:.3f}}}\n"

    offered = format_bandwidth(rate * traffic.full_gbs)
    description = _quoted(f"A sample of {traffic.name} traffic at rate {rate:.4g}, which offers {offered}")
    entries = map(entry, range(count), rows[kept].tolist(), at_ns[kept].tolist())
    name = f"{traffic.name.partition(':')[0][:60]} at {rate:.3g}"
    return name, f"format: 1\nname: {_quoted(name)}\ndescription: {description}\ntransactions:\n{''.join(entries)}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
