import numpy as np
from pytest import approx

from aisim_gui.analysis.footprint import Footprint
from aisim_gui.study.runs import kept_runs


def test_the_oldest_results_are_dropped_and_run_again_when_needed(study, monkeypatch):
    def held():
        return [run.name for run in study._session.results.kept.runs if run.result]

    study.set("r->m:bw_gbs=50")
    study.keep("slow")
    assert held() == ["as opened", "slow"]
    monkeypatch.setattr(kept_runs, "MAX_KEPT_BYTES", 1)
    study.set("r->m:bw_gbs=200")
    study.keep("fast")
    assert held() == ["fast"]
    for name, makespan_ns in [("slow", 410), ("as opened", 210)] * 2:
        assert study.compare(name)["before_ns"] == approx(makespan_ns)
        assert held() == [name, "fast"]


def test_an_array_counts_once_however_many_views_it_has():
    column, footprint = np.zeros(10**6), Footprint()
    footprint.add({"whole": column, "part": column[:10]})
    footprint.add([column, np.zeros(10**5)])
    assert footprint.nbytes == approx(8.8e6, rel=0.001)
