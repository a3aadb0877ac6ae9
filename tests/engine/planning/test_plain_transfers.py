import pytest
from building import run
from pytest import approx
from random_cases import contended_case

from aisim_gui.engine.planning import plain_transfers


@pytest.mark.parametrize("seed", range(20))
def test_transfers_planned_in_bulk_match_those_planned_one_by_one(seed, monkeypatch):
    monkeypatch.setattr(plain_transfers, "BATCH_ROWS", 1 + seed * seed)
    chip, transfers = contended_case(seed)
    for transfer in transfers[::3]:
        transfer["type"] = "dma_read"
    # A rule for multicasts changes none of them, but makes each go through the planner.
    ruled = chip | {"head_latency": [{"type": "multicast", "base_ns": 1}]}
    try:
        in_bulk = run(chip, transfers)
    except ValueError as error:
        with pytest.raises(ValueError, match=r"unreachable|route") as caught:
            run(ruled, transfers)
        assert str(caught.value) == str(error)
        return
    for name, row in run(ruled, transfers).items():
        assert (in_bulk[name]["path"], in_bulk[name]["waits"]) == (row["path"], approx(row["waits"], abs=1e-6))
        assert in_bulk[name]["total_ns"] == approx(row["total_ns"], abs=1e-6)
