"""Damaged files either run or are refused with a message. AISIM_FUZZ_CASES asks for a longer run."""

import json
import os
import random
import re

import pytest

from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing import Router
from aisim_gui.spec.bundled import bundled
from aisim_gui.spec.workload_files import load_workload
from aisim_gui.study.checking import check_files
from aisim_gui.study.loading import load_topology
from aisim_gui.study.running import simulate, transaction_results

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
"""
TABLE = 'id,type,src,dst,nbytes,at_ns,after\na,dma,pe0.dma,pe1.hbm,"4,096",1.5,\nb,dma_read,pe1.hbm,pe2.dma,1 kB,0,a\n'
SAMPLES = {
    "chip.yaml": (CHIP, "chip.yaml", "work.yaml"),
    "work.yaml": (WORK, "chip.yaml", "work.yaml"),
    "work.csv": (TABLE, "chip.yaml", "work.csv"),
    "gpus.yaml": (re.sub(" *#.*", "", bundled("system")["h100_sxm"].read_text()), "gpus.yaml", "system_tour"),
}
WORDS = [
    *("0", "-1", "1e18", "1e-9", "1e-400", "1e9999", ".nan", "1 ns", "null", "true", "$i", "$bw", "$bw/0"),
    *("[]", "{}", "[[1]]", "[null]", "{a:1}", "{a: b}", "? [a]", "*dma", "&dma", "<<"),
    *("", " ", '"', '""', ";", "\n", "\t", "\0", "é", "'*'", "'['", "'a->b'"),
]


def damaged(text, chance):
    tokens = re.findall(r"\[[^][\n]*\]|[\w.$*]+|.|\n", text)
    words = [position for position, token in enumerate(tokens) if len(token) > 1 or token.isalnum()]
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
