"""A replay's findings, as sentences, as rows of text and as plain data."""

from collections.abc import Iterator
from typing import Any

from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.replay.bars import PART_KEYS, PART_NAMES
from aisim_gui.analysis.replay.steps import Steps
from aisim_gui.spec.core.units import counted, format_time

STEP_HEADINGS = ("step", "recorded", "simulated", *PART_NAMES)
OPERATOR_HEADINGS = ("operator", "calls", "recorded", "simulated", "on critical path", "source")


def straggler_text(replay: ReplayAnalysis) -> str:
    """Name the straggler, or say why there is none. Return "" for a job without collectives among ranks."""
    if late := replay.straggler:
        where = f"last at {late.last:,} of {counted(late.shared, 'communication')}"
        return (
            f"Rank {late.rank} is the straggler: {where}, keeping the others waiting for {format_time(late.delay_ns)}."
        )
    if len(replay.profile.meetings):
        return "No rank is a straggler: they all arrive together."
    is_partial = len(replay.profile.traced_ranks) == 1 and replay.profile.world_size > 1
    return "One rank cannot show a straggler; open the folder of all the ranks." * is_partial


def coverage_text(replay: ReplayAnalysis) -> str:
    """Say how much of the trace could not be explained or sized."""
    known, span_ns, sentences = replay.coverage, replay.profile.span_ns, []
    if span_ns and known.unexplained_ns:
        share = format_share(known.unexplained_ns / span_ns)
        sentences.append(
            f"For {format_time(known.unexplained_ns)} ({share} of the trace), work waited for no known reason."
        )
    elif span_ns:
        sentences.append("Every wait on the GPU is explained.")
    if known.unsized:
        count = f"{known.unsized:,} of {counted(known.communications, 'communication')}"
        sentences.append(f"No size is known for {count} ({format_time(known.unsized_ns)}).")
    elif known.communications:
        sentences.append("Every communication has a size.")
    if known.kernel_ns:
        sentences.append(
            f"GEMMs with shapes are {format_share(known.shaped_ns / known.kernel_ns)} of the kernels' time."
        )
    return " ".join(sentences)


def findings(replay: ReplayAnalysis) -> list[str]:
    return list(filter(None, (straggler_text(replay), coverage_text(replay), *replay.replayed.notes)))


def step_rows(replay: ReplayAnalysis, most: int) -> Iterator[list[str]]:
    """Yield the cells under `STEP_HEADINGS`, as means over the traced ranks."""
    for step, name in enumerate(replay.steps.names[:most]):
        parts_ns = replay.steps.parts_ns[step].mean(axis=0)
        recorded = replay.recorded_steps.parts_ns[step].mean(axis=0).sum() if replay.recorded_steps else None
        shares = (f"{format_time(each)} ({each / (parts_ns.sum() or 1):.0%})" for each in parts_ns)
        yield [name, _time(recorded), _time(parts_ns.sum()), *shares]


def operator_rows(replay: ReplayAnalysis, most: int) -> Iterator[list[str]]:
    """Yield the cells under `OPERATOR_HEADINGS`, as means over the traced ranks."""
    for each in replay.operators[:most]:
        times = map(_time, (each.recorded_ns, each.simulated_ns, each.critical_ns))
        yield [each.name, f"{each.calls:,.1f}".removesuffix(".0"), *times, each.source]


def step_records(replay: ReplayAnalysis, steps: Steps) -> Iterator[dict[str, Any]]:
    for step, name in enumerate(steps.names):
        for column, rank in enumerate(replay.profile.traced_ranks):
            start_ns, end_ns = steps.edges_ns[step : step + 2, column].tolist()
            parts = dict(zip(PART_KEYS, steps.parts_ns[step, column].tolist(), strict=True))
            yield {"step": name, "rank": rank, "start_ns": start_ns, "total_ns": end_ns - start_ns, **parts}


def replay_json(replay: ReplayAnalysis) -> dict[str, Any]:
    profile, recorded = replay.profile, replay.recorded_steps
    return {
        "format": profile.format_name,
        "gpu": profile.gpu or None,
        "world_size": profile.world_size or None,
        "ranks": list(profile.traced_ranks),
        "recorded_ns": profile.span_ns,
        "critical_path": dict(zip(PART_KEYS, replay.critical_ns.tolist(), strict=True)),
        "steps": list(step_records(replay, replay.steps)),
        "recorded_steps": list(step_records(replay, recorded)) if recorded else [],
        "straggler": replay.straggler and replay.straggler._asdict(),
        "coverage": replay.coverage._asdict(),
        "operators": [each._asdict() for each in replay.operators],
        "notes": [*profile.notes, *replay.replayed.notes],
    }


def _time(time_ns: float | None) -> str:
    return "" if time_ns is None else format_time(time_ns, 4)
