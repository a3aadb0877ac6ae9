"""The HTML report of a run: one page, with no scripts and no external files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np

from aisim_gui import __version__
from aisim_gui.analysis.explanations import replay_summary
from aisim_gui.analysis.explanations.difference import Difference, Pairs, format_change
from aisim_gui.analysis.explanations.sentences import Mention, Sentence, format_share, verdict_and_rest
from aisim_gui.analysis.explanations.verdict import verdict_of
from aisim_gui.analysis.explanations.why import totals_in, why_span, why_transaction
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.collective_rates import collective_rates
from aisim_gui.analysis.metrics.energy_use import EnergyUse, kind_label
from aisim_gui.analysis.metrics.roofline import Roofline, level_rows, longest_launches
from aisim_gui.analysis.replay.analysis import ReplayAnalysis
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Transactions
from aisim_gui.experiments.designs.table import DesignTable
from aisim_gui.experiments.designs.wording import RUN_HEADINGS, conclusion, run_rows, summary
from aisim_gui.spec.core.errors import printable
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_energy, format_time
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.spec.topology.parameter_text import value_text
from aisim_gui.study.exports.drawings import bar, chip_svg, roofline_svg, timeline_svg
from aisim_gui.study.exports.findings import Findings
from aisim_gui.study.named_inputs import timed

_LISTED, _LANES, _ROWS = 10, 60, 500
_ROOFLINES = 3
_FOLDER = re.compile(r"^(\w:)?[^:]*[/\\]")


class _Markup(str):
    """HTML that must not be escaped again."""


def as_html(result: Result, findings: Findings) -> str:
    topology = result.fabric.topology
    title = escape(" on ".join(filter(None, (findings.workload, topology.name))))
    style = (DATA_ROOT / "resources" / "report.css").read_text(encoding="utf-8")
    about = " ".join(filter(None, (topology.description, "(illustrative values)" * topology.illustrative)))
    whole_ns = 0.0, result.makespan_ns
    verdict, why = verdict_and_rest(why_span(result, whole_ns, totals_in(result, whole_ns)))
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title><style>{style}</style></head><body>
<h1>{title}</h1><p class="muted">{escape(about)}</p>
<p class="headline">{_sentence(verdict)}</p>
<p>{escape(str(verdict_of(result)))}</p>
<p>{_sentence(why)}</p>
{_warnings(findings.warnings)}
{"".join(_sections(result, findings))}
<footer>Simulated by aisim {__version__}. The formula is a transaction's time on an idle chip.</footer></body></html>
"""


def _sections(result: Result, findings: Findings) -> Iterator[str]:
    table, spots = result.trace.transactions, result.ranking
    yield f"<figure>{chip_svg(result)}<figcaption>Load over the run: 0 <i class='ramp'></i> 100%</figcaption></figure>"
    times = timed(findings.notes)
    if result.replay:
        yield from _replay(result.replay)
    if findings.notes:
        parts = ((note.part.replace("->", " → "), note.text) for note in findings.notes if note.part)
        numbered = ((f"{_time(time_ns)} [{number}]", text) for number, (time_ns, text) in enumerate(times, start=1))
        yield "<h2>Notes</h2>" + _table("<<", ("Pinned to", "Note"), (*parts, *numbered))
    if findings.table:
        yield from _designs(findings.table)
    if findings.difference:
        yield from _difference(findings.baseline, findings.difference)
    if findings.advice and not (only := findings.advice[0]).changes:
        yield f"<h2>What to change</h2><p>{escape(only.title)}. {escape(only.verdict)}</p>"
    elif findings.advice:
        yield "<h2>What to change</h2><p class='muted'>Each change was tried by running the workload again.</p>"
        yield _table(
            "<>><",
            ("Change", "Makespan", "Mean latency", "Verdict"),
            (
                (
                    each.title,
                    *(format_change(1, 1 - gain) for gain in (each.gain, each.mean_latency_gain)),
                    each.verdict,
                )
                for each in findings.advice
            ),
        )
    if findings.points:
        has_energy = any(point.energy_pj is not None for point in findings.points)
        longest_ns = max(point.makespan_ns or 0 for point in findings.points)
        yield (
            "<h2>Sweep</h2>"
            + _table(
                "<" * len(findings.axes) + ">" * has_energy + "><",
                (*(axis.parameter for axis in findings.axes), *["Energy"] * has_energy, "Makespan", ""),
                (
                    (
                        *(
                            value_text(axis.parameter, change[len(axis.parameter) + 1 :])
                            for axis, change in zip(findings.axes, point.set, strict=False)
                        ),
                        *[point.energy_text] * has_energy,
                        _time(point.makespan_ns),
                        point.error or _Markup(bar(point.makespan_ns or 0, longest_ns)),
                    )
                    for point in findings.points[:_ROWS]
                ),
            )
            + _rest(len(findings.points) - _ROWS, "more point")
        )
    for roofline in longest_launches(result.trace, _ROOFLINES):
        yield _roofline(result, roofline)
    if len(spots.place):
        loads, worst_ns = result.utilisation(), spots.waiting_ns.max()
        yield "<h2>Hot spots</h2>" + _table(
            "<>>>><",
            ("Link or node", "Load", "Drain", "Transfers × mean wait", "Of all waiting", ""),
            (
                (
                    spots.label(result.fabric, rank),
                    f"{loads[place]:.0%}",
                    _time(spots.drain_ns[rank]),
                    spots.waiting_text(rank),
                    format_share(spots.waiting_share(rank)),
                    _Markup(bar(spots.waiting_ns[rank], worst_ns, "waiting")),
                )
                for rank, place in enumerate(spots.place[:_LISTED].tolist())
            ),
        )
    if result.energy_use:
        yield _energy(result.energy_use)
    if chain := result.critical_chain:
        if result.replay:  # its path has thousands of kernels, and the first are no more telling than the rest
            chain = tuple(sorted(chain, key=lambda row: -table.total_ns[row]))
        yield "<h2>Critical path</h2><ol>" + "".join(
            f"<li>{_sentence(why_transaction(result, row))}</li>" for row in chain[:_LISTED]
        )
        yield "</ol>" + _rest(len(chain) - _LISTED, "more transaction")
        most_delayed = np.argsort(table.formula_ns - table.total_ns, kind="stable")
        rows = sorted(list(dict.fromkeys((*chain[:_LISTED], *most_delayed[:_LANES].tolist())))[:_LANES])
        legend = "".join(f"<i class='{phase.name.lower()}'></i>{phase.name.lower()}" for phase in Phase)
        which = "The critical path, and the most delayed. " * (len(rows) < len(table))
        drawing = timeline_svg(result, rows, times)
        yield f"<h2>Timeline</h2><figure>{drawing}<figcaption>{which}{legend}</figcaption></figure>"
        yield (
            "<details><summary>Transactions, the most delayed first</summary>"
            + _table(
                "<<>>>>>",
                ("Id", "Type", "Size", "Start", "Actual", "Formula", "Slowdown"),
                (
                    (
                        table.id[row],
                        table.type[row],
                        format_bytes(int(table.nbytes[row])),
                        *(_time(column[row]) for column in (table.start_ns, table.total_ns, table.formula_ns)),
                        f"{result.slowdowns[row]:.2f}×",
                    )
                    for row in most_delayed[:_ROWS].tolist()
                ),
            )
            + _rest(len(table) - _ROWS, "more transaction")
            + "</details>"
        )
        yield from _collectives(table)


def _warnings(warnings: Sequence[str]) -> str:
    """List the warnings, without the folders of the files that they name. A report goes to other people."""
    shown = (escape(printable(_FOLDER.sub("", each))) for each in warnings[:_LISTED])
    return "".join(f"<p class='warning'>{each}</p>" for each in shown) + _rest(len(warnings) - _LISTED, "more warning")


def _roofline(result: Result, roofline: Roofline) -> str:
    headline = f"{roofline.rate_text}, limited by {roofline.limit_text(result.fabric)}"
    mapping = "; ".join(filter(None, (f"{roofline.kernel.name}: {roofline.mapping}", roofline.spill)))
    headings, rows = level_rows(result.fabric, roofline)
    caption = "<figcaption>Each level has a roof, and a point at the FLOPs for each byte that it moves.</figcaption>"
    return (
        f"<h2>Roofline of {escape(roofline.id)}</h2><p class='headline'>{escape(headline)}</p><p>{escape(mapping)}.</p>"
        + (f"<figure>{roofline_svg(roofline)}{caption}</figure>" if roofline.flops and roofline.levels else "")
        + _table("<>>>>><", [each.capitalize() for each in headings], rows)
    )


def _energy(use: EnergyUse) -> str:
    rows = (
        (kind_label(kind), format_energy(pj), format_share(pj / use.total_pj), _Markup(bar(pj, use.total_pj)))
        for kind, pj in use.by_kind_pj.items()
    )
    return f"<h2>Energy</h2><p>{escape(str(use))}</p>" + _table("<>><", ("Used by", "Energy", "Share", ""), rows)


def _replay(replay: ReplayAnalysis) -> Iterator[str]:
    yield "".join(f"<p class='muted'>{escape(note)}</p>" for note in replay.replayed.notes)
    for headings, rows, alignment, count in (
        (replay_summary.STEP_HEADINGS, replay_summary.step_rows, "<>>>>>>", len(replay.steps.names)),
        (replay_summary.OPERATOR_HEADINGS, replay_summary.operator_rows, "<>>>><", len(replay.operators)),
    ):
        titles = [heading.capitalize() for heading in headings]
        yield f"<h2>{titles[0]}s</h2><p class='muted'>Means over {replay.profile.ranks_text}.</p>"
        yield _table(alignment, titles, rows(replay, 2 * _LISTED)) + _rest(count - 2 * _LISTED, f"more {headings[0]}")


def _designs(table: DesignTable) -> Iterator[str]:
    headings, rows, key = summary(table, "★")
    yield f"<h2>Designs</h2><p class='headline'>{escape(conclusion(table))}</p>"
    yield f"<div style='overflow-x:auto'>{_table('<' + '>' * (len(headings) - 1), headings, rows)}</div>"
    yield f"<p class='muted'>{escape(key)}</p><details><summary>What bounds each run</summary>"
    yield _table("<<>>>><", RUN_HEADINGS, run_rows(table)) + "</details>"


def _difference(baseline: str, difference: Difference) -> Iterator[str]:
    yield f"<h2>Against the run “{escape(baseline)}”</h2><p class='headline'>{escape(difference.headline)}</p>"
    yield f"<p>{escape(difference.energy_text)}</p>" * bool(difference.energy_text) + "<ul>"
    yield "".join(f"<li>{escape(change)}</li>" for change in difference.changes[:_ROWS]) + "</ul>"
    for title, pairs in (
        ("Operator", difference.operators),
        ("Traffic through", difference.traffic),
        ("Transaction", difference.transactions),
    ):
        if rows := list(_changed(pairs)):
            yield _table("<>>>", (title, "Before", "After", "Change"), rows)


def _changed(pairs: Pairs) -> Iterator[tuple[str, ...]]:
    for name, (before_ns, after_ns), delta_ns in zip(pairs.names(_LISTED), pairs.time_ns, pairs.delta_ns, strict=False):
        if delta_ns:
            yield name, _time(before_ns), _time(after_ns), ("+" if delta_ns > 0 else "−") + _time(abs(delta_ns))


def _collectives(table: Transactions) -> Iterator[str]:
    rates = [(row, own) for row in table.details if (own := collective_rates(table, row))]
    rows = [
        (
            table.id[row],
            table.type[row],
            table.details[row]["ranks"],
            format_bytes(int(table.nbytes[row])),
            *map(format_bandwidth, own),
        )
        for row, own in rates[:_ROWS]
    ]
    if rows:
        listed = _table("<<>>>>", ("Id", "Type", "Ranks", "Size", "algbw", "busbw"), rows)
        yield f"<details><summary>Collectives</summary>{listed}{_rest(len(rates) - _ROWS, 'more collective')}</details>"


def _table(alignment: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "".join(
            f"<{tag}{' class=number' * (side == '>')}>{cell if isinstance(cell, _Markup) else escape(cell)}</{tag}>"
            for cell, side in zip(cells, alignment, strict=False)
        )

    body = "</tr><tr>".join(line(row, "td") for row in rows)
    return f"<table><tr>{line(headings, 'th')}</tr><tr>{body}</tr></table>"


def _sentence(sentence: Sentence) -> str:
    return "".join(f"<b>{escape(word.text)}</b>" if isinstance(word, Mention) else escape(word) for word in sentence)


def _time(time_ns: float | None) -> str:
    return "none" if time_ns is None or np.isnan(time_ns) else format_time(time_ns, 4)


def _rest(count: int, noun: str) -> str:
    return f"<p class='muted'>And {counted(count, noun)}.</p>" if count > 0 else ""
