"""What a session has found out about its present run."""

from aisim_gui.study.comparing import Comparison
from aisim_gui.study.exports import Findings
from aisim_gui.study.session import Session


def findings_of(session: Session, comparison: Comparison) -> Findings:
    baseline, sweep, ran = session.kept.baseline, session.sweep, session.ran
    has_changed = baseline is not None and baseline.revision != ran
    is_swept = sweep is not None and session.result_is_current
    return Findings(
        ran.workload.name if ran else "",
        tuple(session.advice[1]) if session.advice and session.advice[0] == ran else (),
        baseline.name if baseline else "",
        comparison.difference() if has_changed else None,
        sweep.axes if sweep and is_swept else (),
        tuple(point for _, point in sorted(sweep.points.items())) if sweep and is_swept else (),
    )
