"""Damaged files either run or are refused with a message. AISIM_FUZZ_CASES sets the length of the run."""

import json
import os
import random
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from aisim_gui.cli import main
from aisim_gui.design.design import Design
from aisim_gui.design.editing import edited
from aisim_gui.design.loading import load_topology
from aisim_gui.experiments.simulation import simulate, transaction_results
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.study.checking import check_files

CASES = int(os.environ.get("AISIM_FUZZ_CASES", 150))
CHIP = """\
format: 1
params: {bw: 64 GB/s, side: 2}
system: {ns_per_mm: 0.1}
templates:
  pe:
    params: {delay: 1}
    nodes:
      dma: &dma {kind: pe_dma, channels: 1, overhead_ns: $delay}
      alu: {<<: *dma, kind: pe_compute, bfloat16_tc_flops: 1e12}
      noc: {kind: router, slots: 1, pos_mm: [0, 1]}
      hbm: {kind: hbm, bw_gbs: $bw / 2, capacity_bytes: 1 MiB}
    links:
      - {src: [dma, hbm], dst: noc, bw_gbs: $bw}
nodes:
  pe: {template: pe, grid: [$side, 2], pitch_mm: [2, 2], with: {delay: $i + 1}}
  pcie: {kind: pcie_ep}
links:
  - {connect: mesh, among: pe*.noc, distance_mm: 3}
  - {src: pcie, dst: pe0.noc, id: x, directed: false}
"""
WORK = """\
format: 1
transactions:
  - {id: a, type: memory_write, dst_pa: 0x10, nbytes: 4 KiB}
  - {id: g, generate: hot_spot, src: pe*.dma, dst: pe*.hbm, hot: pe1.hbm, hot_share: 0.5, count: 4, nbytes: 64}
  - {id: s, generate: size_sweep, src: pe0.dma, dst: pe1.hbm, nbytes: 8, max_bytes: 32, gap_ns: 1, after: [g.1]}
  - id: k
    type: kernel_launch
    after: [a, g]
    operator: {op: gemm, m: 2, n: 2, k: 2}
    args: [1.5, {name: x, access: read_write, shards: [{pe: pe*, nbytes: 64, memory: hbm}]}]
  - {type: kernel_launch, operator: {op: gemm, m: 4, n: 4, k: 4}, mapping: {pes: pe*, memory: pe*.hbm, pe_flops: 1e9}}
"""
TABLE = 'id,type,src,dst,nbytes,at_ns,after\na,dma,pe0.dma,pe1.hbm,"4,096",1.5,\nb,dma_read,pe1.hbm,pe2.dma,1 kB,0,a\n'
SAMPLES = {
    "chip.yaml": (CHIP, "chip.yaml", "work.yaml"),
    "work.yaml": (WORK, "chip.yaml", "work.yaml"),
    "work.csv": (TABLE, "chip.yaml", "work.csv"),
    "gpus.yaml": (re.sub(" *#.*", "", bundled("system")["h100_sxm"].read_text()), "gpus.yaml", "system_tour"),
}
NUMBERS = ["0", "1", "3", "0.5", "1e-9", "1e18"]
WORDS = [
    *("0", "-1", "1e18", "1e-9", "1e-400", "1e9999", ".nan", "1 ns", "null", "true", "$i", "$bw", "$bw/0"),
    *("[]", "{}", "[[1]]", "[null]", "{a:1}", "{a: b}", "? [a]", "*dma", "&dma", "<<"),
    *("", " ", '"', '""', ";", "\n", "\t", "\0", "é", "'*'", "'['", "'a->b'"),
]


def damaged(text, chance):
    tokens = re.findall(r"\[[^][\n]*\]|[\w.$*]+|.|\n", text)
    words = [position for position, token in enumerate(tokens) if len(token) > 1 or token.isalnum()]
    # Other damage leaves only 3% of the workloads valid, so a short run would never reach the engine.
    if chance.random() < 0.25 and (numbers := [position for position in words if tokens[position][0].isdigit()]):
        tokens[chance.choice(numbers)] = chance.choice(NUMBERS)
        return "".join(tokens)
    for _ in range(chance.randint(1, 2)):
        position = chance.choice(words) if chance.random() < 0.85 else chance.randrange(len(tokens))
        tokens[position] = chance.choice(WORDS) if chance.random() < 0.6 else tokens[chance.choice(words)]
    return "".join(tokens)


@pytest.mark.parametrize("sample", SAMPLES)
def test_damaged_files(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, (text, _, _) in SAMPLES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    text, chip, work = SAMPLES[sample]
    assert check_files([chip, work])[1] == []
    chance, ran = random.Random(sample), 0
    for _ in range(CASES):
        (tmp_path / sample).write_text(damaged(text, chance), encoding="utf-8")
        problems = check_files([chip, work])[1]
        assert all(problem.file and problem.cause for problem in problems)
        if not problems:
            fabric = Fabric(load_topology(chip))
            trace = simulate(Router(fabric), load_workload(work))
            json.dumps(list(transaction_results(fabric, trace)), allow_nan=False)
            ran += 1
    assert 0 < ran < CASES


STORED = Path(__file__).parents[1] / "promises/format_1"
MAPPED = """\
transactions:
  - type: kernel_launch
    operator: {op: matmul, m: 2, n: 4, k: 40}
    mapping: {pes: [pe*], split_k: 2, order: linear, input: fp16, accumulator: fp8, memory: hbm}
"""
# The sol mode reads no tables, and finding them would take most of each case's time.
SYSTEM_WITHOUT_TABLES = re.sub("(?m)^data_dir:.*", "data_dir: none", SAMPLES["gpus.yaml"][0])
OTHERS = {
    "tour.yaml": ((STORED / "tour.yaml").read_text(), "check {}"),
    "operators.yaml": ((STORED / "operators.yaml").read_text(), "ops system.yaml {} --mode sol"),
    "calibration.yaml": ((STORED / "calibration.yaml").read_text(), "expand five_node --calibration {}"),
    "changes.yaml": (
        (STORED / "topology.yaml").read_text() + '  - "+x:kind=sram"\n  - "~s0.dma:failed=true"\n',
        "expand {}",
    ),
    "ledger.jsonl": ((STORED / "ledger.jsonl").read_text(), "ledger --ledger {}"),
    "config.json": (bundled("model")["Qwen3-30B-A3B"].read_text(), "model system.yaml {} --batch 1 --isl 8 --mode sol"),
    "mine.csv": (
        "gemm_dtype,m,n,k,latency\nfp8,64,4096,4096,0.5\nfp8,8,8,8,0.1\n",
        f"ops h100_sxm {STORED}/operators.yaml --mode sol --measurements {{}}",
    ),
    "mapped.yaml": (MAPPED, "execute chip.yaml {}"),
    "study.aisim": (zipfile.ZipFile(STORED / "study.aisim").read("study.json").decode(), "check {}"),
}


@pytest.mark.parametrize("sample", OTHERS)
def test_other_damaged_files(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chip.yaml").write_text(CHIP)
    (tmp_path / "system.yaml").write_text(SYSTEM_WITHOUT_TABLES)
    (text, command), chance, statuses = OTHERS[sample], random.Random(sample), []
    for case in range(CASES):
        content = damaged(text, chance) if case else text
        if sample.endswith(".aisim"):
            with zipfile.ZipFile(STORED / sample) as good, zipfile.ZipFile(sample, "w") as bad:
                for name in good.namelist():
                    bad.writestr(name, content if name == "study.json" else good.read(name))
        else:
            (tmp_path / sample).write_text(content, encoding="utf-8")
        statuses.append(main(command.format(sample).split()))
    assert statuses[0] == 0 and set(statuses) <= {0, 2}


def test_an_edit_in_place_means_what_the_same_change_does():
    chance, made = random.Random(0), 0
    texts = [CHIP, re.sub(r"&dma |<<: \*dma, ", "", CHIP), yaml.dump(yaml.safe_load(CHIP), sort_keys=False).rstrip()]
    for _ in range(CASES):
        text = chance.choice(texts)
        design, changes = Design(Path("chip.yaml"), text.encode()), []
        for _ in range(3):
            target = chance.choice(["pcie", "pe0.noc", "~pe1.hbm", "pe*.dma", "pcie->pe0.noc", "~pe0.noc->pe1.noc"])
            value = chance.choice(["5", "7 GB/s", "none", *WORDS[:30]])
            changes.append(f"{target}:{chance.choice(['bw_gbs', 'note'])}={value}")
        with suppress(InputError):
            expected = design.parse().topology(overrides=changes).flat_form()
            made += 1
            changed = edited(design, changes)
            assert changed.options.topology_of(changed.parse()).flat_form() == expected, changes
            made += 1
        assert made % 2 == 0, changes
    assert made
