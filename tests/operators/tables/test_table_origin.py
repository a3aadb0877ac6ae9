"""Tables know the figures that they were measured at, and which of their files count."""

import os
import shutil

import pytest
from pytest import approx

from aisim_gui.design.loading import identify
from aisim_gui.experiments.collective_curves import run_sizes
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.operators import Pricer
from aisim_gui.operators.tables.input_files import packed_system
from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.operators import Gemm, Moe, Nccl
from aisim_gui.spec.system import load_system, with_system_overrides
from aisim_gui.spec.system_writing import measured_on_to_write, with_data_dir

HEADER = "gemm_dtype m n k latency"
# 200 MB of weights, which take 200 µs at the toy system's 1 TB/s.
WIDE = Gemm(m=1, n=10_000, k=10_000)
FASTER = ["gpu:mem_bw=2e12"]


@pytest.fixture
def measured(toy, write_table):
    """Even the least GEMM takes 10 µs."""
    write_table("gemm/trtllm/1/gemm", HEADER, ("bfloat16", 1, 1, 1, 0.01), ("bfloat16", 1, 10_000, 10_000, 0.31))
    return toy()


def faster_copy(system, path):
    path.parent.mkdir(exist_ok=True)
    content = with_data_dir(system.path.read_bytes(), system.path, str(system.data_dir))
    path.write_bytes(content.replace(b"mem_bw: 1e12", b"mem_bw: 2e12"))
    os.utime(system.path, (1e9, 1e9))
    return load_system(path)


@pytest.mark.parametrize("place", ["beside.yaml", "elsewhere/toy.yaml"])
def test_a_copy_scales_all_but_the_start_up_as_an_override_does(measured, tmp_path, place):
    cost = Pricer(faster_copy(measured, tmp_path / place)).price(WIDE)
    assert cost == Pricer(with_system_overrides(measured, FASTER)).price(WIDE)
    assert (cost.latency_ms, cost.source, cost.basis) == (approx(0.01 + 0.3 / 2), "estimated", "scaled")
    assert "measured with mem_bw 1 TB/s" in cost.basis_in_full


def test_rival_files_are_pointed_out_until_the_tables_record_their_figures(measured, tmp_path):
    copy = faster_copy(measured, tmp_path / "beside.yaml")
    (doubt,) = copy.doubts
    assert "toy.yaml is taken as the system that was measured" in doubt
    shutil.copy(copy.path, tmp_path / "data/measured_on.yaml")
    assert not load_system(copy.path).doubts and Pricer(load_system(copy.path)).price(WIDE).source == "silicon"


def test_a_record_lets_the_only_file_be_edited_in_place(measured, toy):
    path, content = measured_on_to_write(measured, with_system_overrides(measured, FASTER))
    path.write_bytes(content)
    assert Pricer(toy({"mem_bw: 1e12": "mem_bw: 2e12"})).price(WIDE).latency_ms == approx(0.16)


def test_a_figure_that_a_kernel_does_not_depend_on_leaves_its_row_alone(measured):
    cost = Pricer(with_system_overrides(measured, ["node:inter_node_bw=20e9", "gpu:fp8_tc_flops=1e15"])).price(WIDE)
    assert (cost.latency_ms, cost.source) == (approx(0.31), "silicon")


def test_own_rows_are_of_the_file_that_they_are_given_with(measured, tmp_path):
    (tmp_path / "mine.csv").write_text("gemm_dtype,m,n,k,latency\nbfloat16,2,10000,10000,0.123\n")
    pricer = Pricer(faster_copy(measured, tmp_path / "elsewhere/toy.yaml"), measurements=[tmp_path / "mine.csv"])
    own, theirs = pricer.price(Gemm(m=2, n=10_000, k=10_000)), pricer.price(WIDE)
    assert (own.latency_ms, own.source, theirs.latency_ms) == (approx(0.123), "silicon", approx(0.16))


def test_a_plain_copy_of_a_bundled_file_keeps_its_tables_and_calibration(tmp_path):
    text = bundled("system")["h100_sxm"].read_text()
    (tmp_path / "next.yaml").write_text(text.replace("3_350_", "6_700_").replace("450_000", "900_000"))
    changes = ["gpu:mem_bw=6.7e12", "node:intra_node_bw=900e9"]
    copy, changed = (
        Pricer(load_system(tmp_path / "next.yaml")),
        Pricer(with_system_overrides(load_system("h100_sxm"), changes)),
    )
    gather = Nccl(collective="all_gather", gpus=8, elements=2**27)
    for operator in (Gemm(m=64, n=8192, k=8192), gather):
        assert copy.price(operator) == changed.price(operator) and copy.price(operator).basis == "scaled"
    ran = run_sizes(Router(Fabric(identify(tmp_path / "next.yaml").topology())), "all_gather", 8, "auto", [2**28])
    assert ran.total_ns[0] / 1e6 == approx(copy.price(gather).latency_ms, rel=0.03)
    assert "scaled from links of 450 GB/s to 900 GB/s" in ran.details[0]["calibration"]


@pytest.fixture
def versions(toy, write_table, tmp_path):
    """Version 3 measures only m = 2 again."""
    for version, rows in {"1": {1: 11, 2: 12, 4: 14}, "2": {1: 21, 2: 22}, "3": {2: 32}}.items():
        write_table(f"gemm/trtllm/{version}/gemm", HEADER, *(("bfloat16", m, 8, 8, 1.0 * ms) for m, ms in rows.items()))
    (tmp_path / "query_versions.yaml").write_text("defaults: {trtllm: {current: '2', previous: '1'}}")
    return toy()


def times_ms(system, version=None):
    return [Pricer(system, version=version).price(Gemm(m=m, n=8, k=8)).latency_ms for m in (1, 2, 4)]


@pytest.mark.parametrize(
    ("version", "expected_ms"),
    [(None, [21, 22, 14]), ("current", [21, 22, 14]), ("previous", [11, 12, 14]), ("next", [21, 32, 14])],
)
def test_a_version_inherits_older_rows_wherever_the_system_file_is(versions, tmp_path, version, expected_ms):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/copy.yaml").write_bytes(with_data_dir(versions.path.read_bytes(), versions.path, "../data"))
    assert times_ms(versions, version) == times_ms(load_system(tmp_path / "far/copy.yaml"), version) == expected_ms


def test_a_version_may_name_the_one_that_fills_its_gaps(versions, tmp_path):
    (tmp_path / "data/gemm/trtllm/3/reuse.yaml").write_text("reuse: [{table: gemm_perf, from_version: '1'}]")
    assert times_ms(versions, "3") == [11, 32, 14]
    with pytest.raises(InputError, match="choose from 1, 2, 3, current, next, previous"):
        times_ms(versions, "4")


def test_a_packed_copy_gives_the_same_prices(versions, tmp_path_factory):
    copy, room = faster_copy(versions, tmp_path_factory.mktemp("copy") / "copy.yaml"), tmp_path_factory.mktemp("room")
    files = packed_system(copy) | packed_system(copy, "trtllm", "3")
    for name, content in (files | {"copy.yaml": with_data_dir(copy.path.read_bytes(), copy.path, "data")}).items():
        (room / name).parent.mkdir(parents=True, exist_ok=True)
        (room / name).write_bytes(content)
    for version in (None, "3"):
        prices = (Pricer(each, version=version).price(WIDE) for each in (copy, load_system(room / "copy.yaml")))
        assert next(prices) == (cost := next(prices)) and cost.basis == "scaled"


def test_rows_that_are_not_eligible_by_default_are_passed_over(toy, write_table):
    rows = ("bfloat16", 8, 8, 8, 1.0, False), ("bfloat16", 8, 8, 8, 2.0, True)
    write_table("gemm/trtllm/1/gemm", f"{HEADER} default_eligible", *rows)
    assert Pricer(toy()).price(Gemm(m=8, n=8, k=8)).latency_ms == 2


@pytest.mark.parametrize(("m", "expected_ms"), [(1, 1.0), (3, 0.97), (20, 0.8)])
def test_an_overhead_may_be_zero(toy, write_table, m, expected_ms):
    write_table("gemm/trtllm/1/gemm", HEADER, *(("fp8", each, 8, 8, 1.0) for each in (1, 20)))
    overheads = ((each, 8, 0.01 * each * (each > 1)) for each in range(1, 21))
    write_table("quantize/trtllm/1/computescale", "m k latency", *overheads)
    assert Pricer(toy()).price(Gemm(m=m, n=8, k=8, quant="fp8_static")).latency_ms == approx(expected_ms)


@pytest.mark.parametrize(
    ("shape", "row_ms"),
    [
        ({"tokens": 16, "hidden": 2048, "inter": 768, "experts": 128}, 0.203),
        ({"tokens": 32, "hidden": 7168, "inter": 2048, "experts": 256, "quant": "fp8_block"}, 1.73),
    ],
)
def test_a_small_batch_of_experts_takes_its_row_and_no_less_than_light(shape, row_ms):
    cost = Pricer(load_system("h100_sxm")).price(Moe(topk=8, **shape))
    assert (cost.latency_ms, cost.source) == (approx(row_ms, rel=0.003), "silicon")
    assert 0.5 * row_ms < cost.sol.mem_ms < row_ms


@pytest.mark.parametrize(
    ("distribution", "tokens", "visited"),
    [("balanced", 2, 4), ("uniform", 2, 8 * (1 - 0.75**2)), ("power_law_1.2", 1, 2), ("power_law_1.2", 1000, 8)],
)
def test_only_visited_experts_are_read(distribution, tokens, visited):
    moe = Moe(tokens=tokens, hidden=8, inter=8, experts=8, topk=2, distribution=distribution)
    assert moe.visited_experts == approx(visited)
