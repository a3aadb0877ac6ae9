"""Measuring a chip: the latency and bandwidth between its nodes."""

from dataclasses import dataclass

import numpy as np

from aisim_gui.design.chip import Chip
from aisim_gui.experiments.load.traffic import Payloads, default_ends
from aisim_gui.spec.core.columns import Floats, Ints

MAX_SIDE = 256
_MAX_TARGETS = 4096


@dataclass(frozen=True)
class Matrix:
    """A row for each source and a column for each target. NaN is no route, and an infinite bandwidth no limit."""

    sources: Ints
    targets: Ints
    latency_ns: Floats
    bw_gbs: Floats
    traffic_bytes: Floats
    is_sample: bool


def zero_load(chip: Chip, sources: Ints, targets: Ints) -> tuple[Floats, Floats]:
    """Return the head time and the narrowest bandwidth of each pair's route."""
    routes, numbers = chip.planner.router.route_table(sources, targets)
    if not len(routes):
        return np.full(len(sources), np.nan), np.full(len(sources), np.nan)
    head_ns, bw_gbs = routes.sum_along(chip.fabric.head_ns), routes.least_along(chip.fabric.bw_gbs)
    return np.append(head_ns, np.nan)[numbers], np.append(bw_gbs, np.nan)[numbers]


def latency_from(chip: Chip, source: int) -> Floats:
    """Return the zero-load latency to each node. On a very large chip only an even sample is timed, and the rest are
    NaN.
    """
    latency_ns = np.full(len(chip.fabric.nodes), np.nan)
    targets = _even_sample(np.arange(len(latency_ns)), _MAX_TARGETS)
    latency_ns[targets] = zero_load(chip, np.full(len(targets), source), targets)[0]
    return latency_ns


def matrix(chip: Chip, payloads: Payloads, of_run: bool) -> Matrix:
    """Tabulate the run's own sources and targets if `of_run`, and otherwise every sender against every memory."""
    ends = (
        [np.unique(payloads.source), np.unique(payloads.target)]
        if of_run and len(payloads.source)
        else list(default_ends(chip.fabric))
    )
    sources, targets = (_even_sample(own, MAX_SIDE) for own in ends)
    shape = len(sources), len(targets)
    latency_ns, bw_gbs = zero_load(chip, np.repeat(sources, len(targets)), np.tile(targets, len(sources)))
    traffic_bytes, shown = np.zeros(shape), np.isin(payloads.source, sources) & np.isin(payloads.target, targets)
    cells = np.searchsorted(sources, payloads.source[shown]), np.searchsorted(targets, payloads.target[shown])
    np.add.at(traffic_bytes, cells, payloads.nbytes[shown])
    is_sample = max(map(len, ends)) > MAX_SIDE
    return Matrix(sources, targets, latency_ns.reshape(shape), bw_gbs.reshape(shape), traffic_bytes, is_sample)


def _even_sample(items: Ints, limit: int) -> Ints:
    return items if len(items) <= limit else items[np.linspace(0, len(items) - 1, limit).round().astype(np.int64)]
