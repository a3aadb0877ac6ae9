"""Agreement with an independent, naive model of the same rules, where a checkout has it alongside."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from building import run
from random_cases import contended_case

REFERENCE = Path(__file__).resolve().parents[4] / "shared" / "reference" / "model.py"
pytestmark = pytest.mark.skipif(not REFERENCE.exists(), reason="the reference model is not alongside this checkout")


@pytest.fixture(scope="module")
def model():
    return SimpleNamespace(**runpy.run_path(str(REFERENCE)))


def assert_agrees(model, chip, transactions):
    expected, results = model.simulate(chip, transactions), run(chip, transactions)
    assert results.keys() == expected.keys()
    assert any(row["total_ns"] > row["formula_ns"] + 1 for row in expected.values()), "the case is not contended"
    for name, row in expected.items():
        assert results[name]["path"] == row["path"], name
        for key in ("start_ns", "total_ns", "formula_ns"):
            assert results[name][key] == pytest.approx(row[key], abs=1e-6), (name, key)


@pytest.mark.parametrize("seed", range(90))
def test_graphs_and_meshes_full_of_ties(model, seed):
    assert_agrees(model, *contended_case(seed))


@pytest.mark.parametrize("queues", [False, True])
@pytest.mark.parametrize("gap_ns", [0, 20, 100])
def test_uneven_meshes(model, queues, gap_ns):
    chip = model.mesh(4, seed=gap_ns, queues=queues)
    assert_agrees(model, chip, model.traffic(chip, 150, gap_ns, seed=1, depend=0.5))
