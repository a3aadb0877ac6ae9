"""A user's own measurements, and their changes to a system's figures."""

import json

import pytest
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.operators import Pricer, price_model
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.operators import CustomAllReduce, Gemm, Nccl
from aisim_gui.spec.step_settings import StepSettings
from aisim_gui.spec.system import load_system, with_system_overrides

GEMM = Gemm(m=1000, n=1000, k=1000)
HEADER = "gemm_dtype m n k latency"


@pytest.mark.parametrize(
    "text",
    [
        "gemm_dtype,m,n,k,latency,power\nbfloat16,1000,1000,1000,0.25,400\n",
        "\ufeffMy timings\r\n\r\nK;N;M;GEMM dtype;Latency (ms);Power (W)\r\n"
        "1000;1 000;1000;BFloat16;0,25;400\r\n;;;;;\r\n",
    ],
)
def test_own_rows_win_and_the_others_stay(toy, write_table, tmp_path, text):
    write_table("gemm/trtllm/1/gemm", HEADER, ("bfloat16", 1000, 1000, 1000, 0.5), ("bfloat16", 2000, 1000, 1000, 0.9))
    (tmp_path / "mine.csv").write_bytes(text.encode())
    pricer = Pricer(toy(), measurements=[tmp_path / "mine.csv"])
    own, other = pricer.price(GEMM), pricer.price(Gemm(m=2000, n=1000, k=1000))
    assert (own.latency_ms, own.energy_wms, other.latency_ms) == approx((0.25, 100, 0.9))
    assert "mine.csv" in own.basis_in_full and "trtllm 1" in other.basis_in_full


@pytest.mark.parametrize("cell", ["1,234.5", "1.234,5", "1 234,5", "1234,5"])
def test_a_time_may_have_its_thousands_marked(toy, tmp_path, cell):
    (tmp_path / "mine.csv").write_text(f"gemm_dtype;m;n;k;latency\nbfloat16;1000;1000;1000;{cell}\n")
    assert Pricer(toy(), measurements=[tmp_path / "mine.csv"]).price(GEMM).latency_ms == 1234.5


def test_own_rows_as_parquet_need_no_other_table(toy, write_table):
    path = write_table("mine", HEADER, ("bfloat16", 1000, 1000, 1000, 0.25))
    assert Pricer(toy(), "silicon", measurements=[path]).price(GEMM).latency_ms == 0.25


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("bfloat16,1,1,1,fast", "mine.csv:3: latency: expected a number"),
        ("bflaot16,1,1,1,1", "mine.csv:3: .*did you mean 'bfloat16'"),
        ("bfloat16,1,1,1,0,5", "mine.csv:3: has more cells"),
        ("bfloat16,1,1,1,-1", "mine.csv:3: latency"),
    ],
)
def test_a_bad_row_is_named(toy, tmp_path, row, message):
    (tmp_path / "mine.csv").write_text(f"gemm_dtype,m,n,k,latency\nbfloat16,2,2,2,1\n{row}\n")
    with pytest.raises(InputError, match=message):
        Pricer(toy(), measurements=[tmp_path / "mine.csv"])


def test_a_changed_figure_rescales_a_row_by_the_ratio_of_sol_times(toy, write_table):
    write_table("gemm/trtllm/1/gemm", HEADER, ("bfloat16", 1000, 1000, 1000, 0.5))
    # SOL falls from 20 µs of arithmetic to 6 µs of memory.
    cost = Pricer(with_system_overrides(toy(), ["gpu:bfloat16_tc_flops=1e15"])).price(GEMM)
    assert (cost.latency_ms, cost.source) == (approx(0.5 * 6 / 20), "estimated")


@pytest.mark.parametrize("model", ["Llama-3.1-8B", "Qwen3-30B-A3B", "DeepSeek-V3"])
def test_more_memory_bandwidth_never_slows_decode(model, capsys):
    times_ms = []
    for mem_bw in ("1e12", "3.35e12", "4.8e12", "2e13"):
        flags = ["--batch", "16", "--isl", "2048", "--tp", "4", "--set", f"gpu:mem_bw={mem_bw}", "--json"]
        assert main(["model", "h100_sxm", model, *flags]) == 0
        decode = json.loads(capsys.readouterr().out)["decode"]
        times_ms.append(decode["latency_ms"])
    assert times_ms == sorted(set(times_ms), reverse=True)
    assert {each["source"] for each in decode["operators"] if "gemm" in each["name"]} == {"estimated"}


@pytest.mark.parametrize("model", ["Llama-3.1-8B", "Mixtral-8x7B", "DeepSeek-V3"])
def test_without_tables_nothing_says_silicon(toy, model):
    step = price_model(Pricer(toy()), load_model(model), StepSettings(batch=2, isl=256, tp=4, dp=2))
    assert "silicon" not in json.dumps(step.as_json())
    assert all(priced.cost.latency_ms > 0 for priced in step.prefill.operators + step.decode.operators)


def test_a_gemm_far_beyond_the_table_says_so():
    cost = Pricer(load_system("h100_sxm")).price(Gemm(m=64, n=262144, k=2816))
    assert cost.basis == "extrapolated" and 1 <= cost.latency_ms / cost.sol.mem_ms < 2


def test_tp_8_on_nodes_of_4_uses_the_tier_between_nodes(toy):
    cost = Pricer(toy(), "sol").price(CustomAllReduce(gpus=8, elements=10**6))
    assert cost.latency_ms == approx(4e6 * 7 / 8 / 10e9 * 1e3)


def test_the_same_all_gather_differs_between_systems():
    gather = Nccl(collective="all_gather", gpus=4, elements=2**26)
    a100, h100, b200 = (
        Pricer(load_system(f"{name}_sxm")).price(gather).latency_ms for name in ("a100", "h100", "b200")
    )
    assert a100 > h100 > b200
