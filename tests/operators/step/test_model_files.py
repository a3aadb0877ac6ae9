"""Model files, and the operators and caches that each kind of block gives."""

import json

import pytest

from aisim_gui import InputError, Pricer, StepSettings, load_model, price_model
from aisim_gui.cli.entry import main
from aisim_gui.operators.step.graph import run_order, step_operators
from aisim_gui.operators.step.plan import plan_step
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import ContextAttention, Gemm, GenerationConv, GenerationScan

HYBRID = """\
hidden: 64
vocabulary: 100
context: 500
blocks:
  local: {type: attention, heads: 8, kv_heads: 2, head_dim: 16, window: 10}
  full: {type: attention, heads: 4, kv_heads: 4, head_dim: 32, output_gate: true}
  linear: {type: recurrent, rule: gdn, heads: 4, key_heads: 2, key_dim: 8, value_dim: 16}
  dense: {type: ffn, width: 200, gated: false}
  routed: {type: experts, count: 8, topk: 2, width: 40, latent: 32, shared_width: 20}
layers:
  - {mixer: full, ffn: dense}
  - repeat: 2
    layers:
      - {mixer: local}
      - {mixer: linear, ffn: routed}
"""


@pytest.fixture
def hybrid(tmp_path):
    def load(old="", new=""):
        assert old in HYBRID
        (tmp_path / "hybrid.yaml").write_text(HYBRID.replace(old, new))
        return load_model(tmp_path / "hybrid.yaml")

    return load


def entries(model, phase, **settings):
    listed = step_operators(plan_step(model, StepSettings(**{"batch": 3, "isl": 50} | settings)), phase)
    return {entry.name.removeprefix(f"{phase}_"): entry for entry in listed}


def test_parameters_and_weights_are_those_of_the_blocks(hybrid, toy):
    local, full = 64 * (128 + 32 + 32) + 128 * 64, 64 * (256 + 128 + 128) + 128 * 64
    linear = 64 * (16 + 16 + 64 + 64 + 4 + 4) + 64 * 64
    around_experts, expert = 3 * 64 * 20 + 2 * 64 * 32 + 64 * 8, 3 * 32 * 40
    others = full + 2 * 64 * 200 + 2 * (local + linear + around_experts) + 2 * 100 * 64
    model = hybrid()
    assert (model.parameters(), model.parameters(active=True)) == (others + 16 * expert, others + 4 * expert)
    assert price_model(Pricer(toy(), "sol"), model, StepSettings(batch=1, isl=1)).memory.weights_bytes == 2 * (
        others + 16 * expert
    )


def test_each_layer_runs_its_own_blocks_in_order(hybrid):
    step = entries(hybrid(), "generation", tp=2)
    names, order = list(step), run_order([entry.placement for entry in step.values()])
    in_layer = [" ".join(names[index] for index, run in order if run.layer == layer) for layer in range(3)]
    assert in_layer == [
        "add_norm_1 qkv_gemm_2 attention output_gate proj_gemm ar_1 add_norm_2 gate_ffn1_gemm act_gate ffn2_gemm ar_2",
        "add_norm_1 qkv_gemm window_attention proj_gemm ar_1",
        "add_norm_1 gdn_in_gemm gdn_conv gdn_scan gdn_gate_norm gdn_out_gemm ar_1 add_norm_2 shared_gate_up_gemm "
        "shared_act_gate shared_ffn2_gemm router_gemm latent_down_gemm moe latent_up_gemm ar_2",
    ]
    assert step["gate_ffn1_gemm"].operator == Gemm(m=3, n=100, k=64)
    assert step["gdn_conv"].operator == GenerationConv(batch=3, channels=8 + 8 + 32)
    assert step["gdn_scan"].operator == GenerationScan(batch=3, heads=2, heads_per_key=2, key_dim=8, value_dim=16)
    assert (step["moe"].operator.hidden, step["moe"].placement.layers) == (32, (2, 4))


def test_a_request_keeps_its_tokens_its_windows_and_its_states(hybrid, toy):
    memory = price_model(Pricer(toy(), "sol"), hybrid(), StepSettings(batch=3, isl=50, osl=10, tp=2)).memory
    full, local, state = 60 * 2 * 2 * 32 * 2, 10 * 2 * 1 * 16 * 2, 2 * 8 * 16 * 4 + 48 * 3 * 2
    assert memory.kv_cache_bytes == 3 * (full + 2 * local + 2 * state)


def test_chunked_attention_starts_afresh_in_each_chunk(hybrid):
    step = entries(hybrid("window: 10", "window: 10, chunked: true"), "context")
    assert step["attention"].operator == ContextAttention(batch=15, seq=10, heads=8, kv_heads=2, head_dim=16)


def test_a_length_past_the_context_is_a_warning(hybrid, toy):
    def warnings(osl):
        return price_model(Pricer(toy(), "sol"), hybrid(), StepSettings(batch=1, isl=400, osl=osl)).warnings

    assert not warnings(100)
    assert "501 tokens passes hybrid's context of 500" in warnings(101)[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: ffn", "type: fnn", ":8: type: unknown block type 'fnn'; did you mean 'ffn'"),
        ("window: 10", "windw: 10", ":5: windw: unknown key; did you mean 'window'"),
        ("kv_heads: 2", "kv_heads: 3", ":5: kv_heads: must divide heads"),
        ("topk: 2", "topk: 9", ":9: topk: must not be more than the 8 experts"),
        ("gated: false", "gated: false, quants: {gate_proj: fp8}", ":8: gate_proj: this block has no such matrix"),
        ("window: 10", "chunked: true", ":5: chunked: needs a window"),
        ("{mixer: local}", "{mixer: locl}", ":14: mixer: no block is named 'locl'; did you mean 'local'"),
        ("{mixer: local}", "{mixer: dense}", ":14: mixer: 'dense' is of type ffn"),
        ("{mixer: local}", "{repeat: 2}", ":14: a layer needs a mixer, an ffn or both"),
        ("repeat: 2", "repeat: 5000", ":12: repeat: takes the model past the limit of 10,000 layers"),
        ("hidden: 64\n", "", "hidden: is required"),
    ],
)
def test_a_mistake_is_refused_at_its_line(hybrid, old, new, message):
    with pytest.raises(InputError, match=message):
        hybrid(old, new)


@pytest.mark.parametrize("name", bundled("model"))
def test_an_expanded_config_has_the_same_operators(name, tmp_path, capsys):
    assert main(["expand", name]) == 0
    (tmp_path / "layers.yaml").write_text(text := capsys.readouterr().out)
    assert len(text.splitlines()) < 25
    assert entries(load_model(tmp_path / "layers.yaml"), "context", tp=2) == entries(load_model(name), "context", tp=2)


def test_a_model_file_is_checked_and_runs_on_gpus_and_on_a_die(hybrid, tmp_path, capsys):
    hybrid(
        "type: attention, heads: 4, kv_heads: 4, head_dim: 32", "type: latent_attention, heads: 4, q_rank: 8, topk: 9"
    )
    path = str(tmp_path / "hybrid.yaml")
    assert main(["check", path]) == 0 and "the model hybrid: 5 layers" in capsys.readouterr().out
    step = [path, "--batch", "2", "--isl", "20", "--tp", "2", "--mode", "sol", "--json"]
    assert main(["model", "h100_sxm", *step]) == 0
    priced = json.loads(capsys.readouterr().out)["prefill"]["operators"]
    for chip in ("h100_sxm", "chiplet"):
        assert main(["step", chip, *step]) == 0
        ran = json.loads(capsys.readouterr().out)["operators"]
        assert [each["name"] for each in ran] == [each["name"] for each in priced]
        assert all(each["simulated_ms"] > 0 for each in ran)
