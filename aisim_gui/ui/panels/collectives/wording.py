"""The tooltips, headline numbers and summary lines of the Collectives panel."""

import math
from collections.abc import Sequence

from aisim_gui.experiments.collective_sweep import LARGE_BYTES, CollectivePoint, Series, mean_error
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_time
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.collectives import CollectivesModel
from aisim_gui.viewmodel.workload.fields import COLLECTIVE_TITLES

SERIES_MEANINGS: dict[Series, str] = {
    "formula": "the time of the longest chain of transfers, if no transfers shared a link",
    "simulated": "the simulated time, on an otherwise idle chip",
    "table": "the system's measured NCCL table, scaled if its links have been changed",
    "log": "the out-of-place times of the nccl-tests log",
}
_MEASURED: tuple[Series, ...] = ("log", "table")
_DATASHEET = "datasheet"


def display_name(name: str) -> str:
    return "all-to-all" if name == "alltoall" else name.replace("_", "-")


def point_tip(point: CollectivePoint) -> str:
    lines = []
    for series in SERIES_MEANINGS:
        if series in point.times_ns:
            error = point.error(series) if series in _MEASURED else None
            algbw, busbw = (format_bandwidth(own[series]) for own in (point.algorithm_gbs, point.bus_gbs))
            values = f"{format_time(point.times_ns[series], 4)}, algbw {algbw}, busbw {busbw}"
            lines.append(f"{series.capitalize()}: {values}" + ("" if error is None else f" (simulated {error:+z.1%})"))
    if not point.algorithm:
        return wrapped_tip(format_bytes(point.nbytes), *lines, "Not simulated")
    title = f"{format_bytes(point.nbytes)} · {display_name(point.algorithm)}"
    return wrapped_tip(title, *lines, f"Parameters: {point.calibration}")


def calibration_text(points: Sequence[CollectivePoint], is_system: bool) -> str:
    if not (used := {point.calibration for point in points if point.calibration}):
        return ""
    if _DATASHEET in used:
        uncalibrated = "datasheet parameters" if is_system else "the topology's own parameters"
        return uncalibrated if len(used) == 1 else "calibrated at some sizes"
    return f"calibrated, {used.pop()}" if len(used) == 1 else "calibrated; point at a size for details"


def peak_text(rates_gbs: Sequence[dict[Series, float]]) -> str:
    peaks_gbs = {series: max((own.get(series, 0.0) for own in rates_gbs), default=0) for series in SERIES_MEANINGS}
    shown: tuple[Series, ...] = ("simulated", "log" if peaks_gbs["log"] else "table")
    texts = [f"{series} {format_bandwidth(peaks_gbs[series])}" for series in shown if peaks_gbs[series]]
    return "peak: " + ", ".join(texts) if texts else ""


def headline_cards(model: CollectivesModel) -> list[tuple[str, str]]:
    """Return the values and captions that sum up the simulated curve. There are none if it cannot be simulated."""
    if model.chip is None or model.problem:
        return []
    query, points = model.query, [point for point in model.points if point.algorithm]
    what = f"{COLLECTIVE_TITLES[query.collective]} on {counted(query.ranks, 'rank')}", f"of {model.chip.topology.name}"
    captions = "time at the smallest size", "peak bus bandwidth", "first size to reach half of the peak"
    if not points:
        return [what, *(("…", caption) for caption in captions)]
    peak = max(points, key=lambda point: point.bus_gbs["simulated"])
    half = next(point for point in points if point.bus_gbs["simulated"] >= peak.bus_gbs["simulated"] / 2)
    return [
        what,
        (format_time(points[0].times_ns["simulated"]), f"{captions[0]}, {format_bytes(points[0].nbytes)}"),
        (_format_simulated(peak.bus_gbs), f"{captions[1]}, at {format_bytes(peak.nbytes)}"),
        (format_bytes(half.nbytes), captions[2]),
    ]


def size_cells(point: CollectivePoint) -> list[str]:
    """Return a size's row of the table. The error is against the log if it has this size, and else the table."""
    if not point.algorithm:
        return [format_bytes(point.nbytes), "", "", "", "", ""]
    error = next((error for series in _MEASURED if (error := point.error(series)) is not None), None)
    return [
        *(format_bytes(point.nbytes), display_name(point.algorithm), format_time(point.times_ns["simulated"])),
        *(_format_simulated(point.algorithm_gbs), _format_simulated(point.bus_gbs)),
        "" if error is None else f"{error:+z.1%}".replace("-", "−"),
    ]


def _format_simulated(rates_gbs: dict[Series, float]) -> str:
    return format_bandwidth(bw_gbs) if math.isfinite(bw_gbs := rates_gbs["simulated"]) else "no limit"


def summary_lines(model: CollectivesModel) -> list[str]:
    """Describe the error against the log and against the table, or say why there is no comparison."""
    points, log = model.points, model.log
    if model.busy:
        done = sum(bool(point.algorithm) for point in points)
        return [f"Simulating… {done} of {counted(len(points), 'size')}" if points else "Simulating…"]
    texts = []
    for series in _MEASURED:
        if (overall := mean_error(points, series)) is not None:
            large = mean_error(points, series, LARGE_BYTES)
            from_large = "" if large in (None, overall) else f"{large:.1%} from {format_bytes(LARGE_BYTES)} up, "
            name = "scaled table" if series == "table" and any(point.is_scaled for point in points) else series
            texts.append(f"Mean error against the {name}: {from_large}{overall:.1%} over all sizes")
    if any("table" in point.times_ns and point.calibration != _DATASHEET for point in points):
        texts.append("Bundled calibrations were fitted to this table, so only a log is an independent test.")
    if log and not model.shows_log:
        texts.append(
            f"The log is not shown, because it times {display_name(log.collective)} on {counted(log.ranks, 'rank')}."
        )
    return texts or ["No measurements to compare with. Drop an nccl-tests log here."]


def problem_text(model: CollectivesModel) -> str:
    """Say why nothing can be simulated, and what to do about it. Returns "" if there is no problem."""
    count, ranks = model.accelerator_count, model.query.ranks
    if model.chip is None:
        return "Open a topology or a system."
    if model.problem is None:
        return ""
    if ranks > count:
        remedy = (
            "Increase the GPU count in the toolbar." if model.chip.system is not None else "Open a system or a cluster."
        )
        return f"{counted(ranks, 'rank')} are needed, and this chip has {counted(count, 'accelerator')}. {remedy}"
    return model.problem.cause
