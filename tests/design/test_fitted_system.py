"""A system with an NCCL table but no calibration runs at its table's times, wherever it is run."""

import shutil

import pytest
from pytest import approx

from aisim_gui.design.design import Design
from aisim_gui.design.options import Options
from aisim_gui.experiments.sweeps.sweep_point import SweepInput, run_varied
from aisim_gui.spec.workload.requests import as_record
from aisim_gui.spec.workload.workload import read_workload
from aisim_gui.study.pools.portable import pack_input, unpack_input

SYSTEM = (
    "data_dir: tables\ngpu: {mem_bw: 1e12}\nnode: {num_gpus_per_node: 4, intra_node_bw: 1e11, inter_node_bw: 1e10%s}"
)
RING = {"type": "all_reduce", "nbytes": 10**6, "algorithm": "ring"}
COPY = {"type": "dma", "src": "node0.gpu0", "dst": "node0.gpu1", "nbytes": 10**6}


@pytest.mark.parametrize(
    ("transaction", "datasheet", "time_ns"),
    [(RING, False, 30_000 + 1e6 / 10), (RING, True, 6 * 2000 + 1.5e6 / 100), (COPY, False, 2000 + 1e6 / 100)],
)
def test_here_and_on_a_machine_without_the_files(tmp_path, transaction, datasheet, time_ns):
    (folder := tmp_path / "tables/comm/nccl/1").mkdir(parents=True)
    rows = "".join(f"all_reduce,half,4,{10**power},{0.03 + 2 * 10**power / 1e7}\n" for power in range(2, 9))
    (folder / "nccl_perf.csv").write_text("op_name,nccl_dtype,num_gpus,message_size,latency\n" + rows)
    (tmp_path / "tables/measured_on.yaml").write_text(SYSTEM % ", p2p_latency: 2e-6")
    design = Design(tmp_path / "mine.yaml", (SYSTEM % "").encode(), Options(datasheet=datasheet))
    subject = SweepInput.of(design, read_workload(as_record({"transactions": [transaction]}, "work")))
    assert run_varied(subject, ())[0] == approx(time_ns)
    packed = pack_input(subject)
    shutil.rmtree(tmp_path / "tables")
    assert run_varied(unpack_input(packed, tmp_path), ())[0] == approx(time_ns)
