import json

import numpy as np
import pytest
from building import problems, run
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.experiments.trade_offs import Executed, TradeOff, with_best_marked
from aisim_gui.kernels.cases import inputs_for
from aisim_gui.kernels.execution import execute
from aisim_gui.kernels.references import reference
from aisim_gui.spec.mapping import SHAPE_KEYS, Kernel, Mapped, Mapping

# Each PE moves a byte, and does a 16-bit FLOP, in a ns.
CHIP = """
templates:
  pe:
    nodes:
      dma: {kind: pe_dma}
      unit: {kind: pe_compute, bfloat16_tc_flops: 1e9, fp8_tc_flops: 2e9}
nodes:
  pe: {template: pe, count: 4}
  noc: {kind: router}
  hbm: {kind: hbm}
links:
  - {src: pe*.dma, dst: noc, bw_gbs: 1}
  - {src: hbm, dst: noc}
"""


def mapped(op, shape, pes=4, **mapping):
    return Mapped.of(Kernel(op=op, **dict(zip(SHAPE_KEYS[op], shape, strict=True))), Mapping(pes="*", **mapping), pes)


def launch(operator=None, **mapping):
    operator = operator or {"op": "matmul", "m": 1, "n": 4, "k": 64}
    return [{"id": "x", "type": "kernel_launch", "operator": operator, "mapping": {"pes": "pe*", **mapping}}]


@pytest.mark.parametrize(
    ("mapping", "total_ns"),
    [
        # A column each: read 128 + 128 bytes, 128 FLOPs, write 4 bytes.
        ({}, 256 + 128 + 4),
        ({"input": "fp8", "accumulator": "fp16"}, 128 + 64 + 2),
        # Two columns and half of k: read 64 + 128; one partial of 8 bytes and 2 adds.
        ({"split_k": 2}, 192 + 128 + (8 + 2) + 8),
        # Read 32 + 128, and two rounds of a partial of 16 bytes and 4 adds.
        ({"split_k": 4}, 160 + 128 + 2 * (16 + 4) + 16),
        # Three partials share the first PE's link, and it then adds them in turn.
        ({"split_k": 4, "order": "linear"}, 160 + 128 + 3 * 16 + 3 * 4 + 16),
    ],
)
def test_a_mapping_takes_the_time_worked_out_by_hand(mapping, total_ns):
    assert run(CHIP, launch(**mapping))["x"]["total_ns"] == approx(total_ns)


@pytest.mark.parametrize(
    ("transactions", "message"),
    [
        (launch(split_k=8), "split_k: is more than the 4 PEs"),
        (launch({"op": "softmax", "rows": 4, "cols": 4}, split_k=2), "keeps each row on one PE"),
        (launch({"op": "matmul", "m": 4}), "given by m, n, k"),
        (launch(input="fp32"), "float32_tc_flops"),
        (launch(pes="none*"), "pes: no PE matches"),
        ([{"type": "kernel_launch", "operator": {"op": "sum", "elements": 4}}], "mapping: is required"),
    ],
)
def test_a_bad_mapping_says_why(transactions, message):
    assert message in problems(run, CHIP, transactions)[0]


@pytest.mark.parametrize(
    ("split_k", "order", "expected"), [(1, "tree", 256), (4, "linear", 256), (4, "tree", 258), (2, "tree", 258)]
)
def test_the_split_and_order_decide_what_is_rounded_away(split_k, order, expected):
    # Four blocks sum to 256, 1, 1 and 1. In bfloat16, 256 + 1 is a tie that goes to 256, and 256 + 2 is exact.
    x = np.zeros(64, dtype=np.float32)
    x[::16] = 256, 1, 1, 1
    settings = {"split_k": split_k, "order": order, "accumulator": "bf16"}
    assert execute(mapped("sum", (64,), **settings), x) == expected
    assert execute(mapped("matmul", (1, 1, 64), **settings), x[None], np.ones((64, 1), np.float32)) == expected


@pytest.mark.parametrize(("name", "expected"), [("fp16", 1127 / 1024), ("bf16", 141 / 128), ("fp8", 9 / 8)])
def test_inputs_are_rounded_to_their_format(name, expected):
    assert execute(mapped("max", (1,), input=name), np.array([1.1005], np.float32)) == expected


@pytest.mark.parametrize(
    ("op", "shape", "split_k"),
    [
        ("matmul", (5, 7, 50), 3),
        ("rms_norm", (6, 35), 1),
        ("softmax", (6, 35), 1),
        ("rope", (5, 3, 6), 1),
        *((name, (101,), 7) for name in ("sum", "mean", "max", "min")),
    ],
)
def test_ragged_shards_in_float32_give_the_reference(op, shape, split_k):
    inputs = inputs_for(op, shape)
    assert execute(mapped(op, shape, pes=7, split_k=split_k, input="fp32"), *inputs) == approx(
        reference(op, *inputs), abs=2e-6
    )


def test_the_best_are_those_that_nothing_beats_in_both():
    points = [
        TradeOff(Executed(Mapping(pes="*"), 1, error, error, None), time_ns)
        for time_ns, error in ((1, None), (2, 9), (2, 5), (3, 5), (4, 1), (5, 2))
    ]
    assert [(each.latency_ns, each.executed.max_relative) for each in with_best_marked(points) if each.is_best] == [
        (2, 5),
        (4, 1),
    ]


def test_the_command_gives_error_beside_time(capsys):
    assert main(["execute", "chiplet", "chiplet_mappings", "--json"]) == 0
    whole, split, narrow = json.loads(capsys.readouterr().out)["launches"]
    assert whole["total_ns"] > split["total_ns"] > narrow["total_ns"]
    # fp8 has four bits fewer than bfloat16.
    assert narrow["max_absolute"] == approx(16 * whole["max_absolute"], rel=0.4)
