"""The charts of a priced step or operator list: layers, roofline, measurements, memory, scaling and systems."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from aisim_gui.experiments.chart_data import Bar, BarPart, Bars, Chart, Curve, Curves, Dot, Ink
from aisim_gui.operators import Breakdown, Memory, PricedOperator, Pricer, Row
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import format_bytes, format_time
from aisim_gui.spec.step_settings import StepRequest

# Prices the query with some of its fields changed. Raises InputError.
Asking = Callable[..., tuple[Breakdown, Memory | None]]

_MEMORY_NAMES = {"kv_cache": "KV cache"}
_AXIS_NAMES = {"seq": "length", "m": "m (tokens)"}
_SWEEPS = {
    "batch": ("batch", [2**power for power in range(9)]),
    "isl": ("input tokens", [2**power for power in range(7, 16)]),
    "tp": ("TP", [2**power for power in range(6)]),
}


def by_layer(breakdown: Breakdown) -> Chart:
    inside: dict[int, list[BarPart]] = {}
    before, after = list[BarPart](), list[BarPart]()
    for priced in breakdown.operators:
        layers = priced.placement.layers if priced.placement else ()
        part = BarPart(_short(priced), priced.cost.source, priced.cost.latency_ms / max(len(layers), 1))
        for layer in layers:
            inside.setdefault(layer, []).append(part)
        if not layers:
            (after if inside else before).append(part)
    bars = [_stacked("before the layers", before)]
    for parts, group in groupby(sorted(inside), key=inside.__getitem__):
        first, *others = group
        label = f"each of layers {first}–{others[-1]}" if others else f"layer {first}"
        bars.append(_stacked(label, parts, f"{_time(sum(part.value for part in parts) * (len(others) + 1))} in all"))
    bars.append(_stacked("after the layers", after))
    return Bars("Time by layer", "Point at a piece for its operator", "ms", tuple(bars), _sources_in(bars))


def roofline(pricer: Pricer, breakdown: Breakdown) -> Chart:
    dots: dict[str, list[Dot]] = {}
    peaks: dict[str, float] = {}
    for priced in breakdown.operators:
        work = priced.operator.compute_work()
        if (flops := sum(flops for _, flops in work)) and priced.count:
            peaks |= {name: pricer.system.peak_flops(name) for name, _ in work}
            reached = flops * priced.count / priced.cost.latency_ms * 1e3
            dots.setdefault(priced.cost.source, []).append(
                Dot(flops / priced.operator.moved_bytes(), reached, _short(priced))
            )
    if not dots:
        return "None of these operators computes, so none is on a roofline."
    mem_bw = pricer.system.gpu.mem_bw
    across = [*(dot.x for own in dots.values() for dot in own), *(peak / mem_bw for peak in peaks.values())]
    left, right = min(across) / 2, max(across) * 4
    roofs = (
        Curve(f"{name} peak", ink, "line", (Dot(left, left * mem_bw), Dot(peak / mem_bw, peak), Dot(right, peak)))
        for ink, (name, peak) in enumerate(peaks.items())
    )
    series = (*roofs, *(Curve(source, source, "labelled", tuple(own)) for source, own in dots.items()))
    return (Curves("Roofline", "Left of the knee, memory is the limit", "FLOPs a byte", "flops", series),)


def measured_around(pricer: Pricer, breakdown: Breakdown) -> dict[str, Chart]:
    """Chart the measurements around each operator that has a table, the slowest operator first."""
    charts: dict[str, Chart] = {}
    for priced in sorted(breakdown.operators, key=lambda priced: -priced.cost.latency_ms):
        if priced.count and priced.cost.latency_ms and (lines := pricer.measured_around(priced.operator)):
            charts.setdefault(_short(priced), tuple(_along_axes(priced, lines)))
    return charts or {"": "None of these operators has measurements of its own on this system."}


def _along_axes(priced: PricedOperator, lines: dict[str, tuple[Row, ...]]) -> Iterator[Curves]:
    for position, (axis, rows) in enumerate(lines.items()):
        others = ", ".join(
            f"{name} {value:,}" for name, value in zip(lines, rows[0].point, strict=True) if name != axis
        )
        dots = tuple(Dot(row.point[position], row.latency_ms) for row in rows)
        is_scaled = priced.cost.basis == "scaled"
        measured = Curve("scaled" if is_scaled else "measured", "estimated" if is_scaled else "silicon", "joined", dots)
        asked = Dot(getattr(priced.operator, axis), priced.cost.latency_ms / priced.count, priced.cost.basis)
        name = _AXIS_NAMES.get(axis, axis)
        yield Curves(
            f"Along {name}",
            f"at {others}" * bool(others),
            name,
            "ms",
            (measured, Curve("asked", "accent", "ringed", (asked,))),
        )


def memory(held: Memory) -> Chart:
    parts = [BarPart(_MEMORY_NAMES.get(name, name), ink, size) for ink, (name, size) in enumerate(held.parts().items())]
    bars = [Bar("in all", format_bytes(held.total_bytes), tuple(parts))]
    bars += [Bar(part.name, format_bytes(part.value), (part,)) for part in parts]
    if held.capacity_bytes is None:
        return Bars("Memory per GPU", "The system gives no mem_capacity", "bytes", tuple(bars))
    spare = format_bytes(abs(held.capacity_bytes - held.total_bytes))
    remark = f"It fits, with {spare} to spare" if held.fits else f"It does not fit: {spare} too much"
    return Bars("Memory per GPU", remark, "bytes", tuple(bars), limit=BarPart("capacity", "error", held.capacity_bytes))


def scaling(ask: Asking, request: StepRequest) -> Chart:
    """Chart latency against batch, input length and TP, leaving out values that the model does not allow."""

    def curves(field: str, name: str, values: list[int]) -> Curves:
        dots, too_large, own = {}, [], getattr(request, field)
        for value in sorted({*values, own}):
            with suppress(InputError):
                # The experts' split follows tp, so it is left to be chosen again.
                breakdown, held = ask(
                    **{field: value} | ({"moe_tp": None, "moe_ep": None} if field == "tp" and value != own else {})
                )
                dots[value] = Dot(value, breakdown.total.latency_ms, breakdown.total.basis)
                too_large += [dots[value]._replace(label="")] if held and held.fits is False else []
        series = (
            Curve("latency", 2, "joined", tuple(dots.values())),
            Curve("does not fit", "error", "labelled", tuple(too_large)),
            Curve("asked", "accent", "ringed", (dots[own]._replace(label=""),)),
        )
        return Curves(f"Against {name}", "", name, "ms", tuple(each for each in series if each.dots))

    return tuple(curves(field, *sweep) for field, sweep in _SWEEPS.items())


def systems(ask: Asking, paths: Iterable[Path], own: Path) -> Chart:
    """Chart the total on each system. Edits, table versions and user measurements apply only to the chosen one."""
    bars = []
    for path in dict.fromkeys([own, *paths]):
        plain = {"system": path, "overrides": (), "measurements": (), "backend": None, "backend_version": None}
        try:
            breakdown, held = ask(**{} if path == own else plain)
        except InputError as error:
            bars.append(Bar(path.stem, "refused", remark=f"{error.problems[0].key} {error.problems[0].cause}"))
            continue
        total_ms, shares = breakdown.total.latency_ms, breakdown.share_by_source()
        parts = [BarPart(source, source, share * total_ms) for source, share in shares.items()]
        bars.append(_stacked(path.stem, parts, "does not fit" if held and held.fits is False else ""))
    return Bars("Systems side by side", "", "ms", tuple(bars), _sources_in(bars))


def _stacked(label: str, parts: list[BarPart], remark: str = "") -> Bar:
    return Bar(label, _time(sum(part.value for part in parts)), tuple(parts), remark)


def _sources_in(bars: list[Bar]) -> tuple[tuple[str, Ink], ...]:
    return tuple((str(ink), ink) for ink in dict.fromkeys(part.ink for bar in bars for part in bar.parts))


def _short(priced: PricedOperator) -> str:
    return priced.name.partition("_")[2] if priced.placement else priced.name


def _time(time_ms: float) -> str:
    return format_time(time_ms * 1e6)
