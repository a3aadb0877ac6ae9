"""A result names the rows behind it, and how far off it may be."""

import pytest
from pytest import approx

from aisim_gui.operators import Cost, Pricer, Row
from aisim_gui.operators.evidence import Band
from aisim_gui.spec.operators import Gemm, OperatorEntry


@pytest.fixture
def pricer(toy, write_table):
    rows = [("bfloat16", m, 10, k, m * k) for m in (10, 20) for k in (10, 30)]
    write_table("gemm/trtllm/1.0/gemm", "gemm_dtype m n k latency", *rows)
    return Pricer(toy())


def test_a_measured_point_is_its_own_row(pricer):
    cost = pricer.price(Gemm(m=20, n=10, k=30))
    assert (cost.axes, cost.rows, cost.band) == (("n", "k", "m"), (Row((10, 30, 20), 600, 1),), Band(1, 1))


def test_json_names_the_rows_and_their_weights(pricer):
    (priced,) = pricer.price_all([OperatorEntry("gemm", Gemm(m=12, n=10, k=10))]).operators
    assert priced.as_json()["rows"] == [
        {"n": 10, "k": 10, "m": 10, "latency_ms": 100, "weight": approx(0.8)},
        {"n": 10, "k": 10, "m": 20, "latency_ms": 200, "weight": approx(0.2)},
    ]


def test_the_nearest_measured_line_along_each_axis(pricer):
    around = pricer.measured_around(Gemm(m=12, n=64, k=25))
    assert {axis: [row.point for row in rows] for axis, rows in around.items()} == {
        "n": [(10, 30, 10)],
        "k": [(10, 10, 10), (10, 30, 10)],
        "m": [(10, 30, 10), (10, 30, 20)],
    }
    assert pricer.measured_around(Gemm(quant="fp8", m=1, n=1, k=1)) == {}


def test_the_band_of_a_sum_adds_its_ends_and_needs_every_term():
    first, second = Cost(1.0, band=Band(0.8, 1.4)), Cost(3.0, band=Band(1, 1))
    band = (first + second).band
    assert (band.low, band.high) == approx((3.8 / 4, 4.4 / 4))
    assert (first + Cost(3.0)).band is None
