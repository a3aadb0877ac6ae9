"""`aisim serve` and `aisim search`."""

import csv
import json
from pathlib import Path

import pytest
from pytest import approx

from aisim_gui.cli.entry import main

SERVE = "serve h100_sxm Llama-3.1-8B --isl 512 --osl 16 --tp 2"
SEARCH = "search h100_sxm h200_sxm Qwen3-8B --gpus 2 --isl 64 --osl 8 --max-batch 2 --mode sol"


@pytest.fixture
def aisim(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out) if "--json" in line else printed.out

    return command


def test_the_means_are_those_of_the_requests(aisim):
    line = f"{SERVE} --concurrency 4 --range-ratio 0.8 --backend vllm --chunked-prefill false"
    result, rows = aisim(f"{line} --json"), list(csv.DictReader(aisim(f"{line} --csv").splitlines()))
    assert (result["format"], result["gpus"], len(rows), result["scheduler"]["chunked_prefill"]) == (1, 2, 40, False)
    for key in ("ttft_ms", "tpot_ms"):
        assert result[key] == approx(sum(float(row[key]) for row in rows) / 40)
    assert result["tokens_per_s_per_gpu"] == result["tokens_per_s"] / 2


def test_requests_of_one_token_have_no_tpot(aisim):
    assert aisim(f"{SERVE} --osl 1 --concurrency 1 --json")["tpot_ms"] is None
    assert "per output token" not in aisim(f"{SERVE} --osl 1 --concurrency 1")


def test_a_request_leads_to_a_step_and_that_to_a_run_on_the_graph(aisim):
    line = f"{SERVE} --rate 500 --requests 20"
    request = aisim(f"{line} --show-request 9 --json")["request"]
    assert [span["state"] for span in request["spans"]] == ["queued", "prefill", "decode"]
    assert "Request 9: 512 + 16 tokens" in aisim(f"{line} --show-request 9")
    line += f" --show-step {request['steps'][0]}"
    assert "mixed_ar_1" in aisim(f"{line} -o step.yaml")
    step = aisim(f"{line} --json")["step"]
    assert sum(step["parts_ms"].values()) == approx(step["step_ms"])
    simulated_ms = aisim("run h100_sxm step.yaml --json")["makespan_ns"] / 1e6
    assert simulated_ms == approx(step["latency_ms"], rel=1e-3)


def test_a_saved_step_brings_its_number_of_gpus(aisim):
    aisim(f"{SERVE} --tp 16 --mode sol --concurrency 1 --show-step 1 -o step.yaml")
    assert aisim("run h100_sxm step.yaml --json") == aisim("run h100_sxm step.yaml --gpus 16 --json")
    assert "h200_sxm" in aisim("compare h100_sxm h200_sxm --workload step.yaml")
    assert "has 8 GPUs" in aisim("run h100_sxm step.yaml --gpus 8", status=2)


def test_the_kv_transfers_are_saved_as_a_workload(aisim):
    aisim(f"{SERVE} --concurrency 1 --requests 3 --prefill-tp 8 -o kv.yaml")
    transactions = aisim("run h100_sxm kv.yaml --json")["transactions"]
    assert len(transactions) == 3 * 8
    assert "node1.nic0" in transactions[0]["path"]


def test_the_output_does_not_replace_the_trace(aisim):
    Path("t.csv").write_text(text := "at_ms,isl,osl\n0,5,5\n")
    aisim("serve h100_sxm Qwen3-8B --trace t.csv --show-step 0 -o t.csv", status=2)
    assert Path("t.csv").read_text() == text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "give one of concurrency, rate and trace"),
        ("--rate 1 --concurrency 1", "found concurrency and rate"),
        ("--trace t.csv", "leave out isl"),
        ("--rate 1e-8", "days, past the limit of 1,000; raise the rate"),
        ("--concurrency 0", "concurrency: must be more than zero"),
        ("--concurrency 1e6", "past the limit"),
        ("--concurrency 1 --range-ratio 1.5", "range_ratio: "),
        ("--concurrency 1 --replicas 5000", "10,000 GPUs, past the limit"),
        ("--concurrency 1 --step-tokens 1 --backend vllm --requests 2e4", "past the limit"),
        ("--concurrency 1 --show-request 10", "must be from 0 to 9"),
        ("--concurrency 1 -o x.yaml", "nothing to save"),
        ("--concurrency 1 --json --csv", "choose one"),
    ],
)
def test_bad_flags(aisim, flags, message):
    assert message in aisim(f"{SERVE} {flags}", status=2)


def test_a_search_adds_the_edited_system(aisim):
    line = f"{SEARCH} --set gpu:mem_bw=9e12"
    systems = aisim(f"{line} --json")["systems"]
    assert [system["name"] for system in systems] == ["h100_sxm", "h200_sxm", "h100_sxm, gpu:mem_bw=9e12"]
    speeds = [max(point["tokens_per_s_per_user"] for point in system["points"]) for system in systems]
    assert speeds == sorted(set(speeds))
    assert len(aisim(f"{line} --csv").splitlines()) == 1 + sum(len(system["points"]) for system in systems)


def test_a_search_says_why_it_found_nothing(aisim):
    assert "h100_sxm: no layout meets the targets" in aisim(f"{SEARCH} --max-tpot-ms 0.01")
    assert "Ruled out tp 2: each GPU needs" in aisim(SEARCH.replace("Qwen3-8B", "Llama-3.1-405B"))
