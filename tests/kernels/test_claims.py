import json
import math
import multiprocessing
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.kernels import gpu
from aisim_gui.kernels.bindings import FLOAT32, bind
from aisim_gui.kernels.cases import SHAPES, input_range, inputs_for, rope_tables
from aisim_gui.kernels.claims import Check, errors_of, verify
from aisim_gui.kernels.ledger import append_records, ledger_path, read_ledger
from aisim_gui.kernels.references import reference
from aisim_gui.spec.core.errors import InputError

SOFTMAX = bind("softmax", FLOAT32, "cpu")


def records(kernel=SOFTMAX, ceiling=1e-6):
    return verify(Check(kernel, ceiling, ceiling), shapes=[(2, 22)])


def test_references_on_values_worked_by_hand():
    assert reference("matmul", np.array([[1, 2], [3, 4]]), np.array([[5], [6]])).tolist() == [[17], [39]]
    assert reference("rms_norm", np.array([[3, 4]])) == approx(np.array([[3, 4]]) / math.sqrt(12.50001), rel=1e-12)
    assert reference("softmax", np.array([[1000, 1000 + math.log(3)]])) == approx(np.array([[0.25, 0.75]]))
    # At position 1 of a head of 4, the pairs (0, 2) and (1, 3) turn by 1 and by 1/100.
    turned = reference("rope", np.array([[[1, 2, 3, 4], [1, 0, 0, 1]]]), *rope_tables(2, 4))
    assert turned == approx(np.array([[[1, 2, 3, 4], [math.cos(1), -math.sin(0.01), math.sin(1), math.cos(0.01)]]]))


def test_the_two_metrics():
    assert errors_of([0.5, 11], np.array([0.25, 10])) == (1, 0.25)


@pytest.mark.parametrize("operator", SHAPES)
def test_inputs_fill_their_range_and_follow_from_their_case(operator):
    (low, high), shape = input_range(operator), SHAPES[operator][4]
    x = inputs_for(operator, shape)[0]
    assert x.dtype == np.float32 and low <= x.min() < 0.99 * low and 0.99 * high < x.max() < high
    assert np.array_equal(x, inputs_for(operator, shape)[0])
    assert x.flat[0] != inputs_for(operator, SHAPES[operator][0])[0].flat[0]


def test_both_backends_pass_every_claim(capsys, monkeypatch):
    # A software GPU takes seconds over the widest products. Their error depends on k and their shader on m, not on n.
    monkeypatch.setitem(SHAPES, "matmul", tuple((m, n if m < 16 else 64, k) for m, n, k in SHAPES["matmul"]))
    assert main(["verify", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["records"]
    assert [each["kernel_ref"] for each in found[::2]] == [
        *(f"{backend}.{op}" for backend in ("cpu", "wgpu") for op in SHAPES),
        "wgpu.rope",
    ]
    assert found[-1]["evidence"]["reference"].startswith("cpu.rope@")
    assert [each.model_dump(mode="json") for each in read_ledger(ledger_path()).records] == found
    first = found[0]["evidence"]
    assert len(first["cases"]) == 12 and first["measured_worst"] == max(case["abs"] for case in first["cases"]) > 0


@pytest.mark.parametrize(
    ("operator", "shapes"),
    [
        ("matmul", [(1, 1, 1), (1, 65, 7), (2, 3, 5), (31, 130, 17), (33, 17, 31)]),
        ("rms_norm", [(1, 1), (3, 257)]),
        ("softmax", [(1, 1), (3, 257)]),
        ("rope", [(1, 1, 2), (3, 5, 18)]),
    ],
)
def test_shaders_at_ragged_sizes(operator, shapes):
    assert {each.result for each in verify(Check(bind(operator, FLOAT32, "wgpu"), 1e-5, 1e-5), shapes=shapes)} == {
        "pass"
    }


def test_the_three_routes_of_matmul():
    assert [gpu.matmul_route(m)[7:-5] for m in (1, 2, 31, 32)] == ["row", "few_rows", "few_rows", "tiled"]


@pytest.mark.parametrize(
    ("broken", "fault"),
    [
        (lambda x: SOFTMAX(x) * 1.001, None),
        (lambda x: SOFTMAX(x.T).T, None),
        (lambda x: SOFTMAX(x)[:1], "the output has shape (1, 22) instead of (2, 22)"),
        (lambda x: SOFTMAX(x) * np.nan, "the output or its reference has NaN or infinity"),
        (lambda x: SOFTMAX(x) + np.inf, "the output or its reference has NaN or infinity"),
    ],
)
def test_a_broken_kernel_fails(broken, fault):
    for record in records(replace(SOFTMAX, function=broken)):
        assert (record.result, record.evidence.cases[0].fault) == ("fail", fault)


def test_an_error_equal_to_its_ceiling_passes():
    worst = records()[0].evidence.measured_worst
    assert [records(ceiling=ceiling)[0].result for ceiling in (worst, np.nextafter(worst, 0))] == ["pass", "fail"]


def test_a_tight_ceiling_exits_1_and_fails_only_its_own_claim(capsys):
    assert main(["verify", "--op", "rope", "--backend", "cpu", "--max-relative", "0", "--json"]) == 1
    assert [each["result"] for each in json.loads(capsys.readouterr().out)["records"]] == ["pass", "fail"]


def test_a_missing_binding_names_all_three(capsys):
    assert main(["verify", "--op", "matmul", "--dtype", "bfloat16", "--backend", "wgpu"]) == 2
    assert "operator matmul, dtypes bfloat16 → float32, backend wgpu" in capsys.readouterr().err


def test_a_record_of_an_older_revision_is_stale():
    old, current = records(replace(SOFTMAX, function=lambda x: SOFTMAX(x)))[0], records()[0]
    assert (old.result, old.is_stale, current.is_stale) == ("pass", True, False)


def test_a_line_cut_short_loses_nothing_else(tmp_path):
    append_records(path := tmp_path / "ledger", records())
    path.write_bytes(torn := path.read_bytes()[:-30])
    append_records(path, records())
    ledger = read_ledger(path)
    assert (len(ledger.records), ledger.damaged, path.read_bytes().startswith(torn)) == (3, [2], True)


def test_two_writers_and_a_kill(tmp_path):
    path, batch = tmp_path / "ledger", records() * 50
    with multiprocessing.get_context("spawn").Pool(2) as writers:
        writers.starmap(append_records, [(path, batch)] * 20, chunksize=1)
        assert (len((ledger := read_ledger(path)).records), ledger.damaged) == (2000, [])
        size = path.stat().st_size
        going = writers.starmap_async(append_records, [(path, batch)] * 500, chunksize=1)
        while path.stat().st_size == size:
            going.wait(0.001)
    append_records(path, last := records(ceiling=0.5))
    assert read_ledger(path).records[-2:] == last


def test_a_newer_protocol_is_refused(tmp_path):
    (tmp_path / "ledger").write_text('{"protocol_version": 2}\n')
    with pytest.raises(InputError, match="ledger:1: protocol_version: 2 is newer"):
        read_ledger(tmp_path / "ledger")
