"""Tooltips and phrases that describe a result's transactions and segments."""

from aisim_gui.analysis.explanations.window import window_text_of
from aisim_gui.analysis.indexes.segments import CAUSE_TEXT, Phase, Segments
from aisim_gui.analysis.metrics.slowdown import delayed
from aisim_gui.analysis.result import Result
from aisim_gui.engine.trace import Cause
from aisim_gui.spec.core.units import counted, format_bandwidth, format_bytes, format_time, significant
from aisim_gui.ui.panels.measured_text import comparison_lines
from aisim_gui.ui.widgets.basic import tooltip

HOW_TO_RUN = "Pick a source with the Inject tool, point at a target and press Enter. Or choose a workload."
NO_RUN = f"No run has finished.\n{HOW_TO_RUN}"


def format_slowdown(slowdown: float, digits: int = 3) -> str:
    return f"{significant(slowdown, digits)}×"


def against_formula(result: Result, transaction: int) -> str:
    """Format a transaction's actual time, compared with its formula time."""
    table = result.trace.transactions
    actual, formula = format_time(table.total_ns[transaction]), format_time(table.formula_ns[transaction])
    if not delayed(result.slowdowns[transaction]):
        return f"{actual}, exactly its formula time"
    return f"{actual}, {format_slowdown(result.slowdowns[transaction])} its formula time of {formula}"


def transaction_tip(result: Result, transaction: int, *more: str) -> str:
    trace, fabric, table = result.trace, result.fabric, result.trace.transactions
    if result.is_barrier[transaction]:
        return _barrier_tip(result, transaction, *more)
    route = trace.routes[table.route[transaction]]
    arrow = "→" if table.type[transaction] == "dma" else "↔"
    waits = sorted(trace.waits_of(transaction), key=lambda wait: -wait[1])
    return tooltip(
        table.id[transaction],
        f"{table.type[transaction]} of {format_bytes(table.nbytes[transaction])}, "
        f"starting at {format_time(table.start_ns[transaction], 4)}",
        f"{fabric.names[route[0]]} {arrow} {fabric.names[route[-1]]}" if len(route) else "",
        f"Took {against_formula(result, transaction)}",
        *_measured_lines(result, transaction),
        *(f"Lost {format_time(wait_ns)} at {fabric.label(place)}" for place, wait_ns in waits[:3]),
        f"Lost less time at {counted(len(waits) - 3, 'other place')}" if len(waits) > 3 else "",
        *more,
    )


def _barrier_tip(result: Result, barrier: int, *more: str) -> str:
    table, node, blocker = result.trace.transactions, result.issuers[barrier], result.stand_in(barrier)
    began_ns, formula_end_ns = (times_ns[barrier] for times_ns in result.spans_ns)
    unmeasured = (
        f"simulated {format_time(result.end_ns(barrier) - began_ns, 4)}",
        f"formula {format_time(formula_end_ns - began_ns, 4)}",
    )
    return tooltip(
        table.id[barrier],
        f"barrier{f' at {result.fabric.names[node]}' if node >= 0 else ''}, starting at {format_time(began_ns, 4)}",
        *(_measured_lines(result, barrier) or unmeasured),
        f"Held up by {table.id[blocker]}" if blocker != barrier else "",
        *more,
    )


def _measured_lines(result: Result, transaction: int) -> list[str]:
    if result.measured is None or (row := result.measured.row_of(transaction)) is None:
        return []
    return comparison_lines(result.measured.ends, row)


def segment_tip(result: Result, segments: Segments, row: int, *more: str) -> str:
    """Build a segment's tooltip: its phase, its place, the reason for its length, and its transaction."""
    trace, leg, place = result.trace, segments.leg[row], int(segments.place[row])
    phase, transaction = Phase(segments.phase[row]), int(trace.legs.transaction[leg])
    activity = CAUSE_TEXT[Cause(segments.cause[row])] if phase is Phase.WAITING else phase.name.lower()
    owner = trace.transactions.id[transaction], trace.labels[trace.legs.pe[leg]], trace.labels[trace.legs.role[leg]]
    return tooltip(
        f"{activity.capitalize()} · {format_time(segments.length_ns[row])}",
        f"at {result.fabric.label(place)}, starting at {format_time(segments.start_ns[row], 4)}",
        _reason(result, segments, row),
        " · ".join(part for part in owner if part),
        f"The whole transaction took {against_formula(result, transaction)}",
        *more,
    )


def _reason(result: Result, segments: Segments, row: int) -> str:
    fabric, place = result.fabric, int(segments.place[row])
    bandwidth = format_bandwidth(fabric.bw_gbs[place])
    if segments.cause[row] == Cause.PACE:
        return "This is the kernel's busiest resource, and all its streams keep pace with it"
    if segments.phase[row] == Phase.DRAIN:
        leg = int(segments.leg[row])
        return window_text_of(result, leg) or f"{format_bytes(result.trace.legs.nbytes[leg])} through {bandwidth}"
    match segments.cause[row]:
        case Cause.CHANNEL:
            return _all_busy(fabric.nodes[place].spec.channels or 1, "channel")
        case Cause.SLOT:
            return _all_busy(fabric.nodes[place].spec.slots or 1, "slot")
        case Cause.SHARING if place in fabric.controller_of:
            return f"Other transfers used the controller {fabric.controller_of[place]}, through any of its ports"
        case Cause.SHARING:
            return f"Other transfers used part of the {bandwidth} here, which slowed the whole drain"
        case Cause.COMPUTE_BUSY:
            return "The compute unit was running another kernel"
        case Cause.LIVE_LIMIT:
            limit = counted(fabric.nodes[place].spec.live_transfers or 1, "payload")
            return f"The node was at its limit of {limit} draining at once on this output (live_transfers)"
        case Cause.BLOCKED:
            return "Other packets held this link's turns, while they drained or waited for a link further on"
        case Cause.MULTICAST_PATH if fabric.is_node(place):
            return "The node was still sending an earlier multicast"
        case Cause.MULTICAST_PATH:
            return "Another multicast was setting up its path over this link"
        case Cause.ISSUE:
            return "The node was still issuing earlier commands (issue_ns)"
        case Cause.OUTSTANDING:
            window = format_bytes(fabric.nodes[place].spec.outstanding_bytes or 0)
            return f"Other transfers used part of the {window} that the node may have in flight (outstanding_bytes)"
        case Cause.STALL:
            return "The node’s component stalled the transfer"
        case Cause.SOURCE_QUEUE:
            return "Its packets queued at the source, behind others that this place held back"
        case Cause.VC:
            return "A head waited for a VC that another packet held, or behind that packet in a buffer"
        case Cause.SWITCH:
            return f"Other flits took their turns at the {bandwidth} here"
        case Cause.CREDIT:
            return "The next buffer was full, or its credits were still on their way back"
        case Cause.ROUNDING:
            return "The routers start and end each transfer on a whole cycle"
    return ""


def _all_busy(count: int, noun: str) -> str:
    return f"The node’s only {noun} was busy" if count == 1 else f"All {count} of the node’s {noun}s were busy"
