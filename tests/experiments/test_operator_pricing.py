"""The job that prices an operator query."""

import pickle
from dataclasses import replace

import pytest

from aisim_gui.experiments.operator_pricing import price
from aisim_gui.experiments.operator_query import OperatorQuery, PricingInput
from aisim_gui.spec.core.errors import InputError
from aisim_gui.viewmodel.operators import example_query

SYSTEM = """\
data_dir: none
gpu: {mem_bw: 1e12, bfloat16_tc_flops: 100e12}
node: {num_gpus_per_node: 4, intra_node_bw: 100e9, inter_node_bw: 10e9}
"""
OPERATORS = """\
operators:
  - {op: gemm, m: 1000, n: 1000, k: 1000, name: context_square, count: 3}
  - {op: elementwise, tokens: 1000, dim_in: 5000, dim_out: 5000}
  - {op: p2p, tokens: 100, hidden: 6000}
  - {op: gemm, m: 8, n: 8, k: 8, count: 0}
"""


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "toy.yaml").write_text(SYSTEM)
    (tmp_path / "ops.yaml").write_text(OPERATORS)
    return OperatorQuery(tmp_path / "toy.yaml", PricingInput("operators", tmp_path / "ops.yaml"), mode="sol")


def test_a_list_is_priced_line_by_line(listed):
    # The GEMM: 2e9 FLOPs in 20 µs against 6 MB in 6 µs. Then 20 MB of memory in 20 µs, and 1.2 MB of link in 120 µs.
    sheet = price(listed).sheets["decode"]
    gemm = sheet.operators[0]
    assert gemm.name == "context_square"
    assert (gemm.each_ms, gemm.math_ms, gemm.mem_ms) == pytest.approx((0.02, 0.06, 0.018))
    assert gemm.share_of_time(gemm.mem_ms) == pytest.approx(0.3)
    assert [line.share for line in sheet.operators] == pytest.approx([0.3, 0.1, 0.6, 0])
    assert [line.bound for line in sheet.operators] == ["math", "memory", "link", None]
    assert list(sheet.share_by_bound()) == ["link", "math", "memory"]


def test_a_model_has_two_stages_whose_operators_share_names():
    answer = price(replace(example_query(), mode="sol", batch=2, isl=100, tp=4, pp=2, quant="fp8"))
    prefill, decode = ({line.name: line for line in answer.sheets[stage].operators} for stage in ("prefill", "decode"))
    assert answer.setting == "8 × h100_sxm, fp8, sol mode"
    # A quarter of 64 + 2 × 8 heads of 128.
    assert prefill["qkv_gemm"].description == "gemm 200×2560×8192 fp8"
    assert decode["qkv_gemm"].description == "gemm 2×2560×8192 fp8"
    assert (decode["qkv_gemm"].count, decode["p2p"].count) == (80, 1)


def test_questions_answers_and_mistakes_can_cross_between_processes(listed):
    job, question = pickle.loads(pickle.dumps((price, listed)))
    assert pickle.loads(pickle.dumps(job(question))) == price(listed)
    with pytest.raises(InputError) as raised:
        price(replace(listed, mode="silicon"))
    problem = pickle.loads(pickle.dumps(raised.value)).problems[0]
    assert (problem.file, problem.line, problem.key) == (str(listed.subject.path), 2, "op")
