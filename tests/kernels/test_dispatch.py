import json
import math
from unittest.mock import Mock

import numpy as np
import pytest

from aisim_gui import InputError, Study
from aisim_gui.cli import main
from aisim_gui.kernels import dispatch
from aisim_gui.kernels.dispatch import Dispatcher, DispatchReport, Overhead
from aisim_gui.kernels.gpu_device import Device, gpu_device
from aisim_gui.viewmodel.inspector.descriptions import describe_place

REDUCTIONS = ("sum", "mean", "max", "min")


@pytest.fixture(params=["cpu", "wgpu"])
def dispatcher(request):
    return Dispatcher(request.param)


@pytest.mark.parametrize("count", [1, 3, 4096, 4097, 10_000])
def test_values(dispatcher, count):
    # -1, -2, -3, -4, -1, …, so that a stray zero would show in the maximum.
    total = -10 * (count // 4) - sum(range(count % 4 + 1))
    values = [dispatcher.reduce(name, -1 - np.arange(count) % 4).value for name in REDUCTIONS]
    assert values == [total, total / count, -1, -min(count, 4)]


def test_no_elements_and_a_nan(dispatcher):
    assert [(each.value, each.used_real_gpu) for each in (dispatcher.reduce(name, []) for name in REDUCTIONS[:2])] == [
        (0, False)
    ] * 2
    for name in REDUCTIONS[2:]:
        with pytest.raises(InputError, match="at least one element"):
            dispatcher.reduce(name, [])
    assert all(math.isnan(dispatcher.reduce(name, [1, math.nan, 2]).value) for name in REDUCTIONS)


def test_the_cpu_accumulates_in_float64():
    assert Dispatcher("cpu").reduce("sum", [2**24, 1, 1, 1]).value == 2**24 + 3


@pytest.mark.parametrize(
    ("kind", "is_hardware"), [("DiscreteGPU", True), ("IntegratedGPU", True), ("CPU", False), ("Unknown", False)]
)
def test_only_a_hardware_adapter_is_a_real_gpu(kind, is_hardware, monkeypatch):
    adapter = Mock(info={"adapter_type": kind, "device": "X", "backend_type": "Vulkan"})
    monkeypatch.setattr(gpu_device(), "is_hardware", Device(adapter).is_hardware)
    results = [Dispatcher(backend).reduce("sum", [1]) for backend in ("wgpu", "auto", "cpu")]
    assert [each.used_real_gpu for each in results] == [is_hardware, is_hardware, False]
    assert all(each.encoder_latency_ns > 0 for each in results)


def test_a_measurement_equal_to_its_budget_passes():
    assert Overhead("lookup", 10_000, 10_000).failure is None
    assert Overhead("lookup", 10_001, 10_000).failure == "lookup took 10.001 µs, over its budget of 10 µs"


@pytest.fixture
def measured(monkeypatch):
    def as_if(sum_ns):
        reductions = {"sum": (1.0, Overhead("cpu sum", sum_ns, 500_000))}
        report = DispatchReport("cpu", "Some CPU", False, 1024, 3, Overhead("table lookup", 1, 10_000), reductions)
        monkeypatch.setattr(dispatch, "measure_dispatch", lambda *_, **__: report)

    return as_if


@pytest.mark.parametrize(("sum_ns", "status"), [(500_000, 0), (500_001, 1)])
def test_the_command_exits_1_over_budget(measured, capsys, sum_ns, status):
    measured(sum_ns)
    assert main(["dispatch", "--json"]) == status
    assert len(json.loads(capsys.readouterr().out)["failures"]) == status


def test_budgets_hold_for_small_reductions_on_the_cpu():
    reports = (
        dispatch.measure_dispatch(backend, elements, calls=1)
        for backend, elements in (("cpu", 1024), ("cpu", 1025), ("wgpu", 8))
    )
    assert [[each.budget_ns for each in report.overheads[:2]] for report in reports] == [
        [10_000, 500_000],
        [10_000, None],
        [10_000, None],
    ]


def test_an_applied_overhead_lengthens_only_launches_and_shows_its_origin(measured, tmp_path):
    measured(7004)
    assert main(["dispatch", "--apply", "chiplet", str(tmp_path / "chip.yaml")]) == 0
    before, after = Study("chiplet", "chiplet_tour"), Study(tmp_path / "chip.yaml", "chiplet_tour")
    longer_ns = [
        new["formula_ns"] - old["formula_ns"]
        for old, new in zip(before.transactions(), after.transactions(), strict=True)
    ]
    assert longer_ns[:4] == pytest.approx([0, 7000, 0, 0])
    chip = after._session.runs.chip
    assert (
        "measured"
        in (about := describe_place(chip, None, chip.fabric.place_of["sip1.cube3.pe2.pe_cpu"], None).subtitle)
        and "Some CPU" in about
    )
