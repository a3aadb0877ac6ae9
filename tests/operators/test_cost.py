import pytest

from aisim_gui.operators import Cost, total
from aisim_gui.operators.cost import CommFallback, SolParts

MEASURED = Cost(3.0, 600.0, "silicon", SolParts(2.0, 1.0), basis="measured")
GUESSED = Cost(1.0, 0.0, "empirical")
LIGHT = Cost.speed_of_light(math_ms=1.0, mem_ms=4.0)
PREFILL = CommFallback("context", "deepep_ht", 32, 4, 8, 1)
DECODE = CommFallback("generation", "deepep_ll", 32, 4, 8, 1)


def figures(cost):
    return cost.latency_ms, cost.energy_wms, cost.source, cost.sol


def test_a_sol_leaf_is_its_slower_part():
    assert figures(LIGHT) == (4.0, 0.0, "sol", SolParts(1.0, 4.0))


def test_scaling_keeps_the_source():
    assert figures(MEASURED * 2) == figures(2 * MEASURED) == (6.0, 1200.0, "silicon", SolParts(4.0, 2.0))


def test_adding_mixes_unlike_sources_and_keeps_the_weaker_basis():
    assert figures(MEASURED + MEASURED) == (6.0, 1200.0, "silicon", SolParts(4.0, 2.0))
    assert figures(MEASURED + LIGHT) == (7.0, 600.0, "mixed", SolParts(3.0, 5.0))
    assert (MEASURED + LIGHT).basis == "formula"


def test_parts_are_absent_if_either_side_lacks_them():
    for first, second in ((MEASURED, GUESSED), (GUESSED, MEASURED)):
        assert (first + second).sol is None
        assert (first - second).sol is None
        assert first.blend(second, 0.25).sol is None
        assert first.blend(second, 1.0).sol is None


def test_a_zero_is_neutral_on_either_side():
    zero = Cost(0.0, 0.0, "empirical")
    assert zero + MEASURED == MEASURED + zero == MEASURED - zero == total([MEASURED]) == MEASURED
    assert (Cost.speed_of_light(0, 0) + GUESSED).sol is None


def test_energy_alone_is_not_neutral():
    assert figures(Cost(0.0, 5.0, "empirical") + MEASURED) == (3.0, 605.0, "mixed", None)


def test_subtracting_then_clamping():
    assert figures(LIGHT - MEASURED) == (1.0, -600.0, "mixed", SolParts(-1.0, 3.0))
    assert figures((LIGHT - MEASURED).clamped()) == (1.0, 0.0, "mixed", SolParts(0.0, 3.0))
    assert figures((MEASURED - LIGHT).clamped()) == (0.0, 600.0, "mixed", SolParts(1.0, 0.0))


def test_blending():
    assert figures(MEASURED.blend(LIGHT, 0.25)) == (3.75, 150.0, "mixed", SolParts(1.25, 3.25))


@pytest.mark.parametrize("latency_ms", [0.0, 1.0])
def test_fallbacks_survive_everything_in_order_without_repeats(latency_ms):
    first, second = Cost(latency_ms, fallbacks=(DECODE, DECODE)), Cost(2.0, fallbacks=(PREFILL, DECODE))
    for result in (first + second, first - second, first.blend(second, 1.0), ((first + second) * 0).clamped()):
        assert result.fallbacks == (DECODE, PREFILL)
    assert (second + first).fallbacks == (PREFILL, DECODE)
    assert first.fallbacks == (DECODE,)
