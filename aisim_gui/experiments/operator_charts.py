"""The charts of a priced step or operator list: layers, roofline, measurements, memory and scaling."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

from aisim_gui.experiments.chart_data import Bar, BarPart, Bars, Chart, Curve, Curves, Dot, Ink, Unit
from aisim_gui.operators import Breakdown, Memory, ModelStep, PricedOperator, Pricer, Row
from aisim_gui.operators.step.throughput import Phase
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.units import counted, format_binary_bytes, format_time
from aisim_gui.spec.step_settings import StepRequest

# Prices the query with some of its fields changed. Raises InputError.
Asking = Callable[..., ModelStep]
_Lines = dict[str, tuple[Row, ...]]

_MEMORY_NAMES = {"kv_cache": "KV cache"}
_AXIS_NAMES = {"seq": "length"}
_AXIS_UNITS = {"seq": "tokens", "m": "tokens", "n": "elements", "k": "elements", "tp": "GPUs"}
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
    alike: dict[tuple[BarPart, ...], list[int]] = {}
    for layer in sorted(inside):
        alike.setdefault(tuple(inside[layer]), []).append(layer)
    bars = _waterfall("before the layers", before)
    for parts, layers_alike in alike.items():
        in_all = _time(sum(part.value for part in parts) * len(layers_alike))
        bars += _waterfall(_name_layers(layers_alike), parts, f"{in_all} in all" * (len(layers_alike) > 1))
    bars += _waterfall("after the layers", after)
    return Bars("Time by layer", "One pass through each kind of layer", "ms", tuple(bars), _sources_in(bars))


def _name_layers(layers: list[int]) -> str:
    if len(layers) == 1:
        return f"layer {layers[0]}"
    is_range = layers[-1] - layers[0] + 1 == len(layers)
    return f"each of layers {layers[0]}–{layers[-1]}" if is_range else f"each of {counted(len(layers), 'layer')}"


def _waterfall(
    label: str, parts: Iterable[BarPart], remark: str = "", words: Callable[[float], str] | None = None
) -> list[Bar]:
    """Make a bar for the sum of the parts, and below it a bar for each part, which starts where the last one ends."""
    own, words = tuple(parts), words or _time
    starts = list(accumulate((part.value for part in own), initial=0.0))
    steps = (Bar(part.name, words(part.value), (part,), start=start) for part, start in zip(own, starts, strict=False))
    return [Bar(label, words(starts[-1]), own, remark, is_total=True), *steps]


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
    return (Curves("Roofline", "Left of the knee, memory is the limit", "FLOPs per byte", "flops", series, "Rate"),)


def measured_around(pricer: Pricer, breakdown: Breakdown) -> dict[str, Chart]:
    """Chart the measurements around each operator that has a table, the slowest operator first."""
    found = measured_operators(pricer, breakdown)
    charts: dict[str, Chart] = {name: tuple(_along_axes(*each)) for name, each in found.items()}
    return charts or {"": "None of these operators has measurements of its own on this system."}


def measured_operators(pricer: Pricer, breakdown: Breakdown) -> dict[str, tuple[PricedOperator, _Lines]]:
    """Name the operators that have a table, slowest first, each with its rows along every axis."""
    found: dict[str, tuple[PricedOperator, _Lines]] = {}
    for priced in sorted(breakdown.operators, key=lambda priced: -priced.cost.latency_ms):
        if priced.count and priced.cost.latency_ms and (lines := pricer.measured_around(priced.operator)):
            found.setdefault(_short(priced), (priced, lines))
    return found


def _along_axes(priced: PricedOperator, lines: _Lines) -> Iterator[Curves]:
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
            (measured, Curve("as set", "accent", "ringed", (asked,))),
            x_unit=_AXIS_UNITS.get(axis, ""),
        )


def memory(ask: Asking, request: StepRequest) -> Chart:
    """Chart what a GPU holds, and below that how the total grows with batch, input length and TP."""
    held = ask().memory
    parts = [BarPart(_MEMORY_NAMES.get(name, name), ink, size) for ink, (name, size) in enumerate(held.parts().items())]
    bars = tuple(_waterfall("in all", parts, words=format_binary_bytes))
    below = tuple(_memory_curves(ask, request, field, held) for field in _SWEEPS)
    if held.capacity_bytes is None:
        return Bars("Memory per GPU", "The system gives no mem_capacity", "bytes", bars, below=below)
    remark = held.describe_cache() or f"It does not fit: {format_binary_bytes(held.missing_bytes)} too much"
    start = held.total_bytes
    for name, size in (
        ("free for the cache", held.kv_budget_bytes - held.kv_cache_bytes),
        ("reserve", held.reserve_bytes),
    ):
        if size > 0:
            bars += (Bar(name, format_binary_bytes(size), (BarPart(name, "border", size),), start=start),)
            start += size
    limit = BarPart("capacity", "error", held.capacity_bytes)
    return Bars("Memory per GPU", remark, "bytes", bars, limit=limit, below=below)


def _memory_curves(ask: Asking, request: StepRequest, field: str, held: Memory) -> Curves:
    steps = _swept(ask, request, field)
    series = _series(steps, getattr(request, field), lambda step: step.memory.total_bytes)
    series = series[0], series[-1]  # the capacity line shows what does not fit
    if held.capacity_bytes:
        ends = (Dot(value, held.capacity_bytes) for value in (min(steps), max(steps)))
        series += (Curve("capacity", "error", "line", tuple(ends)),)
    return _against(field, "Memory per GPU", "bytes", series)


def scaling(ask: Asking, request: StepRequest, phase: Phase) -> Chart:
    """Chart the step's time, and then its tokens/s per GPU, against batch, input length and TP."""
    times, rates = [], []
    for field in _SWEEPS:
        steps, own = _swept(ask, request, field), getattr(request, field)
        series = _series(steps, own, lambda step: getattr(step, phase).total.latency_ms)
        times.append(_against(field, "Time", "ms", series))
        series = _series(steps, own, lambda step: step.throughput(phase).tokens_per_s_per_gpu)
        rates.append(_against(field, "Tokens/s per GPU", "number", series))
    return *times, *rates


def _against(field: str, quantity: str, unit: Unit, series: tuple[Curve, ...]) -> Curves:
    name, x_unit = _SWEEPS[field][0], _AXIS_UNITS.get(field, "")
    return Curves(f"{quantity} against {name}", "", name, unit, series, quantity, doubles=True, x_unit=x_unit)


def _swept(ask: Asking, request: StepRequest, field: str) -> dict[int, ModelStep]:
    """Price the step at each value of a field, leaving out values that the model does not allow."""
    steps, own = {}, getattr(request, field)
    for value in sorted({*_SWEEPS[field][1], own}):
        with suppress(InputError):
            # The experts' split follows tp, so it is left to be chosen again.
            freed = {"moe_tp": None, "moe_ep": None} if field == "tp" and value != own else {}
            steps[value] = ask(**{field: value} | freed)
    return steps


def _series(steps: dict[int, ModelStep], own: int, y_of: Callable[[ModelStep], float]) -> tuple[Curve, ...]:
    dots = {value: Dot(value, y_of(step)) for value, step in steps.items()}
    too_large = tuple(dots[value] for value, step in steps.items() if step.memory.holds_batch is False)
    series = (
        Curve("", 2, "joined", tuple(dots.values())),
        Curve("does not fit", "error", "labelled", too_large),
        Curve("as set", "accent", "ringed", (dots[own],)),
    )
    return tuple(each for each in series if each.dots)


def _sources_in(bars: list[Bar]) -> tuple[tuple[str, Ink], ...]:
    return tuple((str(ink), ink) for ink in dict.fromkeys(part.ink for bar in bars for part in bar.parts))


def _short(priced: PricedOperator) -> str:
    return priced.name.partition("_")[2] if priced.placement else priced.name


def _time(time_ms: float) -> str:
    return format_time(time_ms * 1e6)
