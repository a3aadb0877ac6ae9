import pickle

import pytest

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.documents import parse_document
from aisim_gui.spec.operators import MAX_OPERATORS, read_operator_list


def read(*entries):
    lines = ["format: 1", "operators:", *(f"  - {{{entry}}}" for entry in entries)]
    return read_operator_list(parse_document("\n".join(lines), "ops.yaml"))


def test_an_entry_has_a_name_a_count_and_its_work():
    plain, named = read("op: gemm, m: 2, n: 3, k: 4", "op: gemm, quant: sq, m: 1e3, n: 1, k: 1, name: up, count: 80")
    assert (plain.name, plain.count) == ("gemm 2×3×4 bfloat16", 1)
    assert plain.operator.compute_work() == [("bfloat16", 48)]
    assert (named.name, named.count, named.operator.compute_work()) == ("up", 80, [("int8", 2000)])
    assert pickle.loads(pickle.dumps(named)) == named


def test_operators_that_only_move_bytes_have_no_flops():
    entries = read("op: embedding, tokens: 1, hidden: 8", "op: nccl, collective: alltoall, gpus: 2, elements: 8")
    assert [entry.operator.compute_work() for entry in entries] == [[], []]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("m: 1", "op: is required"),
        ("op: gem", "op: unknown operator 'gem'; did you mean 'gemm'"),
        ("op: [gemm]", "op: unknown operator a list"),
        ("op: moe, tokens: 1, hidden: 8, inter: 8, experts: 2, topk: 3", "topk: must not be more than experts"),
        ("op: all_reduce", "op: write a collective as op: nccl"),
        ("op: gemm, m: 1, n: 1", "k: is required"),
        ("op: gemm, m: -1, n: 1, k: 1", "m: must not be negative"),
        ("op: gemm, m: 1.5, n: 1, k: 1", "m: must be a whole number"),
        ("op: gemm, m: 1, n: 1, k: 1, quant: fp9", "quant: unknown value 'fp9'"),
        ("op: gemm, m: 1, n: 1, k: 1, batch: 2", "batch: unknown key"),
        ("op: nccl, collective: allreduce, gpus: 2, elements: 1", "collective: .*did you mean 'all_reduce'"),
        ("op: generation_attention, batch: 1, seq: 9, heads: 2, kv_heads: 4, head_dim: 8", "kv_heads: must not be"),
    ],
)
def test_mistakes_name_their_line_and_key(entry, message):
    with pytest.raises(InputError, match=f"ops.yaml:4: {message}"):
        read("op: gemm, m: 1, n: 1, k: 1", entry)


def test_every_bad_entry_is_reported():
    with pytest.raises(InputError) as raised:
        read("op: a", "op: b")
    assert [problem.line for problem in raised.value.problems] == [3, 4]


@pytest.mark.parametrize(("count", "message"), [(0, "at least one"), (MAX_OPERATORS + 1, "past the limit")])
def test_a_list_has_limits(count, message):
    with pytest.raises(InputError, match=message):
        read(*["op: gemm"] * count)
