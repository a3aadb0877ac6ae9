"""A system with round figures, so that every expected value can be worked out by hand."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aisim_gui.spec.system import load_system

TOY_SYSTEM = """\
data_dir: data
gpu:
  mem_bw: 1e12
  mem_bw_empirical_scaling_factor: 0.5
  mem_empirical_constant_latency: 2e-6
  bfloat16_tc_flops: 100e12
  fp8_tc_flops: 200e12
  sm_version: 90
node:
  num_gpus_per_node: 4
  num_gpus_per_rack: 8
  intra_node_bw: 100e9
  inter_node_bw: 10e9
  inter_rack_bw: 1e9
  p2p_latency: 10e-6
"""


@pytest.fixture
def toy(tmp_path):
    """Loads the toy system, after replacing text in its file and adding `tail`."""

    def load(replacing=None, tail=""):
        text = TOY_SYSTEM
        for old, new in (replacing or {}).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / "toy.yaml").write_text(text + tail)
        return load_system(tmp_path / "toy.yaml")

    return load


@pytest.fixture
def write_table(tmp_path):
    """Writes rows to `<place>_perf.parquet` in the toy system's data_dir."""

    def write(place, header, *rows):
        path = tmp_path / "data" / f"{place}_perf.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({name: [row[i] for row in rows] for i, name in enumerate(header.split())}), path)
        return path

    return write
