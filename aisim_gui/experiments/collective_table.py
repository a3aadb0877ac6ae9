"""One collective's time, algbw and busbw at each of many sizes, beside an nccl-tests log if there is one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from statistics import fmean
from typing import Any

from aisim_gui.engine.planning.collectives.team import accelerators
from aisim_gui.engine.simulation import Progress
from aisim_gui.experiments.collective_curves import run_sizes
from aisim_gui.experiments.collective_sweep import BATCH_SIZE, DEFAULT_SIZES_BYTES
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.formats.nccl_log import NcclLog, load_nccl_log
from aisim_gui.spec.core.errors import InputError, Problem
from aisim_gui.spec.core.units import Count, format_bytes
from aisim_gui.spec.core.validation import Spec, validate
from aisim_gui.spec.topology.collectives import AlgorithmOrAuto, CollectiveType, bandwidths_of
from aisim_gui.spec.topology.topology import Topology
from aisim_gui.spec.workload.requests import as_record


class _Options(Spec):
    collective: CollectiveType | None
    ranks: Count | None
    algorithm: AlgorithmOrAuto


@dataclass(frozen=True)
class CurveRequest:
    """The collective to time. Without `ranks`, it runs on every accelerator."""

    collective: CollectiveType
    ranks: int | None
    algorithm: str
    log: NcclLog | None

    @classmethod
    def checked(
        cls, collective: str | None, ranks: int | None, algorithm: str, log_file: str | Path | None
    ) -> "CurveRequest":
        """Check the user's choices, and take those that are missing from the log. Raises InputError."""
        options = validate(_Options, as_record({"collective": collective, "ranks": ranks, "algorithm": algorithm}, ""))
        if log_file is None:
            return cls(options.collective or "all_reduce", options.ranks, options.algorithm, None)
        log = load_nccl_log(log_file, options.collective, options.ranks)
        return cls(log.collective, log.ranks, options.algorithm, log)

    def sizes(self, min_bytes: int | None = None, max_bytes: int | None = None, factor: int = 2) -> list[int]:
        """List the log's sizes between the limits, or else sizes that grow by `factor`. Raises InputError."""
        if factor < 2:
            raise InputError(Problem("", 0, "--stepfactor", f"must be at least 2, found {factor}"))
        usual = sorted({row.nbytes for row in self.log.rows}) if self.log else DEFAULT_SIZES_BYTES
        first = min_bytes or min(usual[0], max_bytes or usual[0])
        last = max_bytes or max(usual[-1], first)
        every = usual if self.log else (first * factor**step for step in count())
        if not (sizes := [nbytes for nbytes in takewhile(lambda nbytes: nbytes <= last, every) if nbytes >= first]):
            cause = f"no size lies from {format_bytes(first)} to {format_bytes(last)}; widen the range"
            raise InputError(Problem(self.log.file if self.log else "", 0, "--minbytes", cause))
        return sizes


def collective_curve(
    topology: Topology, request: CurveRequest, sizes: Sequence[int], progress: Progress | None = None
) -> dict[str, Any]:
    """Run the collective alone at each size, and return the JSON of `aisim collective`. Raises InputError."""
    router, collective = Router(Fabric(topology)), request.collective
    ranks = request.ranks or max(len(accelerators(router.fabric)), 1)
    logged_ns: dict[int, list[float]] = {}
    for row in request.log.rows if request.log else ():
        logged_ns.setdefault(row.nbytes, []).append(row.time_ns)

    def timed(prefix: str, nbytes: int, time_ns: float) -> dict[str, float]:
        values = {"time_ns": time_ns, **bandwidths_of(collective, ranks, nbytes, time_ns)._asdict()}
        return {prefix + key: value for key, value in values.items()}

    points: list[dict[str, Any]] = []
    for first in range(0, len(sizes), BATCH_SIZE):
        report = progress and (lambda _: progress(len(points) / len(sizes)))
        table = run_sizes(router, collective, ranks, request.algorithm, sizes[first : first + BATCH_SIZE], report)
        for position, (nbytes, time_ns) in enumerate(zip(table.nbytes.tolist(), table.total_ns.tolist(), strict=True)):
            point = {"nbytes": nbytes, "algorithm": table.details[position]["algorithm"], **timed("", nbytes, time_ns)}
            if nbytes in logged_ns:
                log_ns = fmean(logged_ns[nbytes])  # a log may repeat a size
                point |= timed("log_", nbytes, log_ns) | {"error": time_ns / log_ns - 1}
            points.append(point)
    errors = [abs(point["error"]) for point in points if "error" in point]
    curve = {"collective": collective, "ranks": ranks, "points": points}
    return curve | ({"mean_error": fmean(errors)} if errors else {})
