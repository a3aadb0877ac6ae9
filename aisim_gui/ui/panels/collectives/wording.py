"""What the panel says about a sweep, as plain text."""

from collections.abc import Sequence

from aisim_gui.experiments.collective_sweep import LARGE_BYTES, CollectivePoint, Series, mean_error
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_time
from aisim_gui.ui.widgets.tooltips import wrapped_tip
from aisim_gui.viewmodel.collectives import CollectivesModel

SERIES_MEANINGS: dict[Series, str] = {
    "formula": "the longest chain of transfers, if none shared a link",
    "simulated": "the transfers as they run, on an otherwise idle chip",
    "table": "the system's measured NCCL table, scaled if its links have been changed",
    "log": "the out-of-place times of the nccl-tests log",
}
_MEASURED: tuple[Series, ...] = ("log", "table")
_DATASHEET = "datasheet"


def spoken(name: str) -> str:
    return "all-to-all" if name == "alltoall" else name.replace("_", "-")


def point_tip(point: CollectivePoint) -> str:
    lines = []
    for series in SERIES_MEANINGS:
        if series in point.times_ns:
            error = point.error(series) if series in _MEASURED else None
            figures = f"{format_time(point.times_ns[series], 4)}, {format_bandwidth(point.bus_gbs[series])}"
            lines.append(f"{series.capitalize()}: {figures}" + ("" if error is None else f" (simulated {error:+.1%})"))
    if not point.algorithm:
        return wrapped_tip(format_bytes(point.nbytes), *lines, "Not simulated")
    title = f"{format_bytes(point.nbytes)} · {spoken(point.algorithm)}"
    return wrapped_tip(title, *lines, f"Figures: {point.calibration}")


def figures_used(points: Sequence[CollectivePoint], is_system: bool) -> str:
    if not (used := {point.calibration for point in points if point.calibration}):
        return ""
    if _DATASHEET in used:
        own = "datasheet figures" if is_system else "the topology's own figures"
        return own if len(used) == 1 else "calibrated figures at some sizes"
    return f"calibrated, {used.pop()}" if len(used) == 1 else "calibrated figures; point at a size to see them"


def peaks(points: Sequence[CollectivePoint]) -> str:
    tops = {series: max((point.bus_gbs.get(series, 0.0) for point in points), default=0) for series in SERIES_MEANINGS}
    said = [f"{series} {format_bandwidth(top)}" for series, top in tops.items() if top and series != "formula"]
    return "at best: " + ", ".join(said) if said else ""


def verdicts(model: CollectivesModel) -> list[str]:
    """The error against each set of measurements, the log's first; or else why there is none."""
    points, log = model.points, model.log
    if model.busy:
        done = sum(bool(point.algorithm) for point in points)
        return [f"Simulating… {done} of {counted(len(points), 'size')}" if points else "Simulating…"]
    said = []
    for series in _MEASURED:
        if (overall := mean_error(points, series)) is not None:
            large = mean_error(points, series, LARGE_BYTES)
            from_large = "" if large in (None, overall) else f"{large:.1%} from {format_bytes(LARGE_BYTES)} up, "
            name = "scaled table" if series == "table" and any(point.is_scaled for point in points) else series
            said.append(f"Mean error against the {name}: {from_large}{overall:.1%} over all sizes")
    if any("table" in point.times_ns and point.calibration != _DATASHEET for point in points):
        said.append("Bundled figures were fitted to their system's table, so a log is the sterner test.")
    if log and not model.shows_log:
        said.append(f"The log is left out: it times {spoken(log.collective)} on {counted(log.ranks, 'rank')}.")
    return said or ["Nothing measured to compare with. Drop an nccl-tests log here."]


def obstacle(model: CollectivesModel) -> str:
    """Why nothing was simulated, and what to do about it. Empty if nothing is in the way."""
    count, ranks = model.accelerator_count, model.query.ranks
    if model.chip is None:
        return "Open a topology or a system."
    if model.problem is None:
        return ""
    if ranks > count:
        remedy = "Raise the GPUs in the toolbar." if model.chip.system is not None else "Open a system or a cluster."
        return f"{counted(ranks, 'rank')} are needed, and this chip has {counted(count, 'accelerator')}. {remedy}"
    return model.problem.cause
