"""The inspector's descriptions of one transaction, several transactions, or a span of time."""

import math
import re

import numpy as np

from aisim_gui.analysis.explanations.blame import blame_of, critical_delays
from aisim_gui.analysis.explanations.bound import bound_of
from aisim_gui.analysis.explanations.why import totals_in, why_span, why_transaction
from aisim_gui.analysis.indexes.segments import Phase
from aisim_gui.analysis.metrics.collective_rates import collective_rates
from aisim_gui.analysis.metrics.roofline import Roofline, hit_text, roofline_of
from aisim_gui.analysis.result import Result
from aisim_gui.spec.core.columns import Ints
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_time
from aisim_gui.spec.topology.collectives import COLLECTIVE_TYPES
from aisim_gui.study.selection import Several, Span
from aisim_gui.viewmodel.inspector.energy_facts import ENERGY, chosen_energy_facts, transaction_energy_facts
from aisim_gui.viewmodel.inspector.facts import Description, Fact, against_hardware, precise_time
from aisim_gui.viewmodel.inspector.replay_facts import recorded_section
from aisim_gui.viewmodel.inspector.router_facts import BY_CAUSE, cause_facts

SETS_THE_MAKESPAN = "Sets the makespan"
_MAX_LISTED, _MAX_BLAMED = 12, 5


def _measured_section(result: Result, transaction: int) -> dict[str, list[Fact]]:
    if result.measured is None or (row := result.measured.row_of(transaction)) is None:
        return {}
    return {"Against hardware": against_hardware(result.measured.ends, row)}


def describe_barrier(result: Result, row: int) -> Description:
    table, node, blocker = result.trace.transactions, int(result.issuers[row]), result.stand_in(row)
    began_ns, formula_end_ns = (times_ns[row] for times_ns in result.spans_ns)
    sections = _measured_section(result, row) or {
        "": [
            Fact("Waited", precise_time(result.end_ns(row) - began_ns)),
            Fact("Formula", precise_time(formula_end_ns - began_ns), "on an idle chip"),
            Fact("Counted from", precise_time(began_ns), "first start"),
        ]
    }
    if blocker != row:
        slowdown = f"{result.slowdowns[blocker]:.2f}× formula"
        sections["Held up by"] = [
            Fact(table.id[blocker], precise_time(table.total_ns[blocker]), slowdown, transaction=table.id[blocker])
        ]
    if node >= 0:
        sections["Waiting node"] = [Fact(result.fabric.names[node], "", place=node)]
    return Description(table.id[row], "barrier", sections)


def describe_transaction(result: Result, row: int) -> Description:
    table, fabric = result.trace.transactions, result.fabric
    roofline = roofline_of(result.trace, row)
    shares_links = roofline or table.type[row] in COLLECTIVE_TYPES  # with its own transfers, even on an idle chip
    times = [
        Fact("Actual", precise_time(table.total_ns[row]), f"{result.slowdowns[row]:.2f}× formula"),
        Fact("Formula", precise_time(table.formula_ns[row]), "no link shared" if shares_links else "on an idle chip"),
        Fact("Start", precise_time(table.start_ns[row])),
    ]
    if priority := table.priority[row]:
        times.append(Fact("Priority", str(priority)))
    if not math.isnan(table.pe_exec_ns[row]):
        times.append(Fact("Slowest PE", precise_time(table.pe_exec_ns[row])))
    if rates := collective_rates(table, row):
        times.append(Fact("algbw", format_bandwidth(rates.algbw_gbs), "size ÷ time"))
        times.append(Fact("busbw", format_bandwidth(rates.busbw_gbs)))
    if roofline:
        kernel = roofline.kernel
        times.append(Fact("Tile", kernel.tile, f"{kernel.tiles:,} in {counted(kernel.waves, 'wave')}"))
    for key, text in ({} if roofline else table.details.get(row, {})).items():
        value, *remainder = re.split(r"[:,] ", text, maxsplit=1)  # the remainder goes in small print
        times.append(Fact(key.replace("_", " ").capitalize(), value, "".join(remainder)))
    by_phase_ns = result.critical_segments(row).time_by_phase_ns()
    waits = sorted(result.trace.waits_of(row), key=lambda wait: -wait[1])
    waited = [Fact(fabric.label(place), format_time(wait_ns), place=place) for place, wait_ns in waits[:_MAX_LISTED]]
    if rest := waits[_MAX_LISTED:]:
        waited.append(Fact(counted(len(rest), "other place"), format_time(sum(wait_ns for _, wait_ns in rest))))
    route = result.trace.routes[table.route[row]][::2].tolist()
    stops = [Fact(fabric.names[node], "", place=node) for node in route]
    if len(stops) > 4 * _MAX_LISTED:
        stops[2 * _MAX_LISTED : -_MAX_LISTED] = [Fact(counted(len(stops) - 3 * _MAX_LISTED, "more node"), "")]
    sections = {
        "": times,
        **_measured_section(result, row),
        "What each level needs": _level_facts(roofline) if roofline else [],
        **recorded_section(result.replay, row),
        "Delayed by": _blame_facts(result, row),
        BY_CAUSE: cause_facts(result, critical_delays(result, row)),
        "Where it waited": waited,
        "Where the time went": [
            Fact(phase.name.capitalize(), precise_time(by_phase_ns[phase]), phase=phase)
            for phase in Phase
            if by_phase_ns[phase]
        ],
        ENERGY: transaction_energy_facts(result, row),
        "Route": stops,
    }
    if result.replay and result.replay.is_timed(row):  # it moves nothing over the chip
        del sections["Where the time went"], sections["Route"]
    return Description(
        table.id[row],
        table.type[row]
        + f" of {format_bytes(int(table.nbytes[row]))}" * bool(table.nbytes[row] or not result.replay)
        + " · sets the makespan" * bool(result.sets_makespan[row]),
        sections,
        why_transaction(result, row),
        {"pin": "Pin in the timeline"} | ({"show-roofline": "Roofline"} if roofline else {}),
    )


def _level_facts(roofline: Roofline) -> list[Fact]:
    """List the time that each roof needs. A click on a level selects the first place that sets its roof."""
    return [
        Fact(
            roof.name,
            format_time(roof.time_ns),
            roofline.amount_text(roof) + f", {hit_text(roof.level)} hits" * bool(hit_text(roof.level)),
            place=next(iter(roof.level.limited_by), None) if roof.level else None,
        )
        for roof in roofline.roofs
    ]


def _blame_facts(result: Result, row: int) -> list[Fact]:
    blame, ids = blame_of(result, row), result.trace.transactions.id
    order = np.argsort(-blame.others.time_ns.round(6), kind="stable")
    rows, times_ns = blame.others.rows[order], blame.others.time_ns[order]
    own = "Its own limit" if row in result.trace.kernels else "Its own transfers"
    facts = [Fact(own, format_time(blame.own_ns))] * bool(blame.own_ns)
    facts += [
        Fact(ids[each], format_time(times_ns[rank]), transaction=ids[each])
        for rank, each in enumerate(rows[:_MAX_BLAMED])
    ]
    if len(rest_ns := times_ns[_MAX_BLAMED:]):
        facts.append(Fact(counted(len(rest_ns), "other transaction"), format_time(rest_ns.sum())))
    return facts


def transaction_rows(result: Result, rows: Ints, most: int) -> list[Fact]:
    """List the first few transactions with their times, and count the rest."""
    ids, total_ns = result.trace.transactions.id, result.trace.transactions.total_ns
    shown = rows if len(rows) <= most else rows[: most - 1]
    facts = [
        Fact(ids[row], precise_time(total_ns[row]), f"{result.slowdowns[row]:.2f}× formula", transaction=ids[row])
        for row in shown.tolist()
    ]
    return facts + [Fact(f"and {len(rows) - len(shown):,} more", "")] * (len(rows) > most)


def describe_several(result: Result, several: Several | None, span_ns: Span | None) -> Description:
    """Describe `several` transactions, or all of them, over `span_ns`, or over their whole duration."""
    table, mask = result.trace.transactions, result.among(several[1])[2] if several else None
    name = several[0] if several else "Selected time"
    if mask is not None and not mask.any():
        return Description(name, "no transactions in this run")
    chosen = slice(None) if mask is None else mask
    span_ns = span_ns or (float(table.start_ns[chosen].min()), float(table.end_ns[chosen].max()))
    totals, length_ns = totals_in(result, span_ns, mask), span_ns[1] - span_ns[0]
    rows, waiting_ns = totals.transactions, float(totals.waiting_ns.sum())
    rate = f"{format_bandwidth(totals.drained_bytes / length_ns)}" if length_ns else ""
    transfers = max(totals.transfers, 1)
    mean = f"mean of {counted(transfers, 'transfer')}" * (transfers > 1)
    in_rows = np.zeros(len(table), dtype=np.bool_)
    in_rows[rows] = True
    setters, others = result.makespan_setters[in_rows[result.makespan_setters]], rows[~result.sets_makespan[rows]]
    longest = others[np.sort(np.argsort(-table.total_ns[others], kind="stable")[:_MAX_LISTED])]
    heading = "Longest" if len(others) > _MAX_LISTED else "Other" if len(setters) else ""
    sections = {
        "Totals": [
            Fact("Span", precise_time(length_ns), f"from {precise_time(span_ns[0])}"),
            Fact("Drained", format_bytes(totals.drained_bytes), rate),
            Fact("In flight", precise_time(totals.busy_ns / transfers), mean),
            Fact("Waiting", precise_time(waiting_ns / transfers), mean, phase=Phase.WAITING),
            *chosen_energy_facts(result, rows),
        ],
        SETS_THE_MAKESPAN: transaction_rows(result, setters, _MAX_LISTED),
        f"{heading} transactions".strip().capitalize(): transaction_rows(result, longest, _MAX_LISTED),
    }
    is_one = mask is not None and len(rows) == 1 and span_ns == (table.start_ns[rows[0]], result.end_ns(rows[0]))
    why = why_transaction(result, int(rows[0])) if is_one else why_span(result, span_ns, totals)
    if result.replay and several and several[1] == result.critical_ids and (bound := bound_of(result)):
        why = *bound.sentence, "."
    return Description(
        name, counted(len(rows), "transaction"), sections, why, {"zoom-to-selection": "Zoom to the selection"}
    )
