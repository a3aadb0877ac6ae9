"""Which files are read, and what happens when one is damaged."""

import random
import subprocess
import sys

import pytest

from aisim_gui.operators import Pricer
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import DATA_ROOT
from aisim_gui.spec.operators import Gemm, Nccl

GEMM_COLUMNS = "gemm_dtype m n k latency"
NCCL_COLUMNS = "op_name nccl_dtype num_gpus message_size latency"
GEMM = Gemm(m=1, n=2, k=3)
GATHER = Nccl(collective="all_gather", gpus=2, elements=256)


@pytest.fixture
def write_gemm(write_table):
    return lambda folder, latency_ms: write_table(f"{folder}/gemm", GEMM_COLUMNS, ("bfloat16", 1, 2, 3, latency_ms))


@pytest.mark.parametrize("family", ["comm/", ""])
@pytest.mark.parametrize(
    ("library", "misc", "latency_ms"),
    [
        ("nccl", "{nccl_version: 2.20}", 1),
        ("nccl", "{}", 2),
        ("oneccl", "{oneccl_version: 2.20}", 1),
        ("oneccl", "{nccl_version: 2.23, oneccl_version: 2.20}", 1),
    ],
)
def test_collective_layouts(toy, write_table, family, library, misc, latency_ms):
    for version, ms in (("2.20", 1), ("2.100", 2)):
        write_table(f"{family}{library}/{version}/{library}", NCCL_COLUMNS, ("all_gather", "half", 2, 256, ms))
    assert Pricer(toy(tail=f"misc: {misc}"), "silicon").price(GATHER).latency_ms == latency_ms


def test_another_nccl_version_does_not_stand_in(toy, write_table):
    write_table("comm/nccl/2.0/nccl", NCCL_COLUMNS, ("all_gather", "half", 2, 256, 1.0))
    assert Pricer(toy(tail="misc: {nccl_version: 3.0}")).price(GATHER).basis == "formula"


def test_a_data_dir_may_hold_only_some_tables(toy, write_gemm):
    write_gemm("trtllm/1.0", 1.0)
    assert [Pricer(toy()).price(operator).source for operator in (GEMM, GATHER)] == ["silicon", "empirical"]


def test_choosing_backend_and_version(toy, write_gemm, tmp_path):
    for ms, folder in enumerate(["trtllm/1.3.0rc9", "trtllm/1.3.0rc20", "trtllm/1.3.0", "sglang/9.0"], start=1):
        write_gemm(f"gemm/{folder}", ms)

    def latency_ms(**choice):
        return Pricer(toy(), **choice).price(GEMM).latency_ms

    assert (latency_ms(), latency_ms(backend="sglang"), latency_ms(version="1.3.0rc9")) == (3, 4, 1)
    defaults = "defaults: {trtllm: {current: 1.3.0rc20}}\n"
    (tmp_path / "query_versions.yaml").write_text(defaults)
    assert latency_ms() == 2
    (tmp_path / "query_versions.yaml").write_text(defaults + "overrides: {toy: {trtllm: {current: 1.3.0rc9}}}")
    assert latency_ms() == 1
    with pytest.raises(InputError, match="no tables for 'vllm'; choose from trtllm, sglang"):
        latency_ms(backend="vllm")


def test_a_table_that_a_version_lacks_comes_from_an_older_one(toy, write_gemm, write_table):
    write_gemm("gemm/trtllm/1.0", 1.0)
    write_gemm("gemm/trtllm/3.0", 3.0)
    write_table("comm/trtllm/2.0/custom_allreduce", "num_gpus message_size latency", (2, 128, 1.0))
    assert Pricer(toy(), version="2.0").price(GEMM).latency_ms == 1


def test_a_changed_file_is_read_again(toy, write_gemm, write_table):
    write_gemm("trtllm/1.0", 1.0)
    assert Pricer(toy()).price(GEMM).latency_ms == 1
    write_table("trtllm/1.0/gemm", f"{GEMM_COLUMNS} device", ("bfloat16", 1, 2, 3, 2.0, "toy"))
    assert Pricer(toy()).price(GEMM).latency_ms == 2


def test_a_table_without_rows_is_a_missing_table(toy, write_table):
    write_table("trtllm/1.0/gemm", GEMM_COLUMNS)
    assert Pricer(toy()).price(GEMM).basis == "learnt"


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("gemm_dtype m n latency", ("fp8", 1, 1, 1.0), "k: this column is missing"),
        (GEMM_COLUMNS, ("fp8", 1, 1, 1, float("nan")), "latency: .* row 1 has no value"),
        (GEMM_COLUMNS, ("fp8", 1, 1, 1, -2.0), "latency: .* row 1 has -2"),
        (GEMM_COLUMNS, ("fp8", 1.5, 1, 1, 1.0), "m: must be a whole number"),
        (GEMM_COLUMNS, ("fp8", "many", 1, 1, 1.0), "m: cannot be read as numbers"),
    ],
)
def test_bad_values_name_their_column(toy, write_table, columns, row, message):
    write_table("trtllm/1.0/gemm", columns, row)
    with pytest.raises(InputError, match=f"gemm_perf.parquet: {message}"):
        Pricer(toy()).price(GEMM)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "not a readable"), (b"m,n,k\n1,2,3\n", "not a readable"), (b"version https://git-lfs.github.com", "LFS")],
)
def test_a_file_that_is_not_parquet(toy, write_gemm, content, message):
    write_gemm("trtllm/1.0", 1.0).write_bytes(content)
    with pytest.raises(InputError, match=message):
        Pricer(toy()).price(GEMM)
    assert Pricer(toy(), "sol").price(GEMM).source == "sol"


def test_damage_anywhere_is_an_input_error_or_goes_unnoticed(toy, write_gemm):
    system, whole, rng, refused = toy(), write_gemm("trtllm/0", 1.0).read_bytes(), random.Random(1), 0
    for version in range(1, 60):
        damaged, at = bytearray(whole), rng.randrange(len(whole) - 4)
        damaged[at : at + 4] = rng.randbytes(4)
        (path := write_gemm(f"trtllm/{version}", 1.0)).write_bytes(damaged)
        try:
            Pricer(system).price(GEMM)
        except InputError:
            refused += 1
        path.unlink()  # or the next version would read it too, to fill its gaps
    assert refused > 10


def test_pyarrow_waits_until_a_table_is_needed():
    script = """
import sys
from aisim_gui.operators import Pricer
from aisim_gui.spec.operators import Gemm
from aisim_gui.spec.system import load_system
for mode in ("sol", "hybrid"):
    Pricer(load_system("h100_sxm"), mode).price(Gemm(m=1, n=1, k=1))
    print("pyarrow" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


def test_the_bundled_tables_are_small():
    for backend in ("trtllm", "sglang", "vllm"):
        assert 0 < sum(path.stat().st_size for path in (DATA_ROOT / "systems").rglob(f"{backend}/*/*.parquet")) < 7e6
