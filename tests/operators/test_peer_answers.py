"""Agreement with aiconfigurator-core 0.12.0, where its recorded answers lie beside the repository."""

import json
from functools import cache
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui.operators import Pricer, price_model
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import OPERATORS
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system

ANSWERS = Path(__file__).resolve().parents[3] / "shared/samples/peer-answers"
pytestmark = pytest.mark.skipif(not ANSWERS.is_dir(), reason="aiconfigurator's recorded answers are not here")


@cache
def pricer_for(system, mode):
    return Pricer(load_system(system), mode)


def priced_answers(mode):
    answers = json.loads((ANSWERS / "oracle_ops.json").read_text())
    answers = [answer for answer in answers if answer["mode"] == mode and answer["op"] in OPERATORS]
    assert len(answers) > 20
    for answer in answers:
        pricer = pricer_for(answer["system"], mode)
        yield answer, pricer.system, pricer.price(OPERATORS[answer["op"]](**answer["params"]))


def test_speed_of_light_is_the_same():
    for answer, system, cost in priced_answers("sol"):
        expected_ms = answer["latency_ms"]
        if answer["op"] == "context_attention":
            # The peer adds one token's rotation and KV write to the kernel.
            shape = answer["params"]
            cache_bytes = 1 if shape["fmha_quant"] == "fp8" else 2
            extra_bytes = 4 * (shape["heads"] + shape["kv_heads"]) + 2 * shape["kv_heads"] * cache_bytes
            expected_ms -= 1.1 * extra_bytes * shape["head_dim"] / system.gpu.mem_bw * 1e3
        assert cost.latency_ms == approx(expected_ms, rel=1e-6), answer
        assert cost.sol.math_ms == approx(answer["math_ms"], rel=1e-6), answer


def test_measured_points_are_their_rows_and_others_are_near():
    for answer, _, cost in priced_answers("silicon"):
        assert (cost.source, cost.basis == "measured") == ("silicon", answer["on_grid"]), answer
        if answer["on_grid"]:  # the peer raises a row to the speed of light, and smooths decode attention
            assert cost.latency_ms == approx(answer["table_latency_ms"], rel=1e-6), answer
        else:
            margin = 0.15 if cost.basis == "extrapolated" else 0.1
            assert cost.latency_ms == approx(answer["latency_ms"], rel=margin), answer


@pytest.mark.parametrize("mode", ["silicon", "sol"])
def test_dense_steps_are_within_three_percent(mode):
    answers = json.loads((ANSWERS / "oracle_models.json").read_text())
    dense = [answer for answer in answers if "Llama" in answer["model"] or answer["model"].endswith("32B")]
    assert len(dense) == 8
    for answer in dense:
        sizes = {"batch": answer["batch"], "isl": answer["input_len"], "tp": answer["tp"], "pp": answer["pp"]}
        settings = StepSettings(quant=answer["quant"]["gemm"], **sizes)
        step = price_model(pricer_for(answer["system"], mode), load_model(answer["model"]), settings)
        assert step.prefill.total.latency_ms == approx(answer[mode]["prefill_ms"], rel=0.03)
        assert step.decode.total.latency_ms == approx(answer[mode]["decode_step_ms"], rel=0.03)


def test_steps_with_experts_are_near():
    answers = json.loads((ANSWERS / "oracle_models.json").read_text())
    answers = [answer for answer in answers if "Llama" not in answer["model"] and not answer["model"].endswith("32B")]
    assert answers
    for answer in answers:
        sizes = {key: answer[key] for key in ("batch", "tp", "pp", "moe_tp", "moe_ep")}
        quants = dict(
            zip(
                ("quant", "moe_quant", "kv_quant", "fmha_quant"),
                map(answer["quant"].get, ("gemm", "moe", "kv_cache", "fmha")),
                strict=True,
            )
        )
        settings = StepSettings(isl=answer["input_len"], dp=answer["attention_dp"], **sizes, **quants)
        step = price_model(pricer_for(answer["system"], "silicon"), load_model(answer["model"]), settings)
        # The peer hides DeepSeek's shared expert behind the others in decode.
        decode_margin = 0.15 if "DeepSeek" in answer["model"] else 0.05
        assert step.prefill.total.latency_ms == approx(answer["silicon"]["prefill_ms"], rel=0.05)
        assert step.decode.total.latency_ms == approx(answer["silicon"]["decode_step_ms"], rel=decode_margin)
