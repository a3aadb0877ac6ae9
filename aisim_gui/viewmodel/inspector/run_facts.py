"""The inspector's sections on a whole run: the detail behind its verdict."""

from itertools import islice

import numpy as np

from aisim_gui.analysis.explanations.sentences import format_share
from aisim_gui.analysis.explanations.verdict import spills_of
from aisim_gui.analysis.result import Result
from aisim_gui.viewmodel.inspector.energy_facts import ENERGY, run_energy_facts
from aisim_gui.viewmodel.inspector.facts import Fact, against_hardware, precise_time
from aisim_gui.viewmodel.inspector.replay_facts import replay_sections
from aisim_gui.viewmodel.inspector.router_facts import BY_CAUSE, cause_facts
from aisim_gui.viewmodel.inspector.transaction_facts import SETS_THE_MAKESPAN, transaction_rows

_MAX_SETTERS, _MAX_CAUSES, _MAX_SPILLS = 3, 3, 3


def _spill_facts(result: Result) -> list[Fact]:
    ids, spills = result.trace.transactions.id, spills_of(result)
    facts = [Fact(ids[row], text, transaction=ids[row]) for row, text in islice(spills.items(), _MAX_SPILLS)]
    return facts + [Fact(f"and {len(spills) - _MAX_SPILLS:,} more", "")] * (len(spills) > _MAX_SPILLS)


def run_sections(result: Result) -> dict[str, list[Fact]]:
    if result.replay:
        return replay_sections(result.replay)
    spots, spread = result.ranking, result.spread
    return {
        "Against hardware": against_hardware(result.measured.run, 0)[:3] if result.measured else [],
        "Spills to HBM": _spill_facts(result),
        SETS_THE_MAKESPAN: transaction_rows(result, result.makespan_setters, _MAX_SETTERS),
        "Top causes of waiting": [
            Fact(
                spots.label(result.fabric, int(rank)),
                format_share(spots.waiting_share(rank)),
                place=int(spots.place[rank]),
            )
            for rank in np.argsort(-spots.waiting_ns, kind="stable")[:_MAX_CAUSES]
            if spots.waiting_ns[rank]
        ],
        BY_CAUSE: cause_facts(result, slice(None)),
        "Transactions": [Fact("Mean latency", precise_time(spread.mean_ns)), Fact("p99", precise_time(spread.p99_ns))],
        ENERGY: run_energy_facts(result),
    }
