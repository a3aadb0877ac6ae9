import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from building import assert_problems, dma, problems, run, topology
from pytest import approx

from aisim_gui.cli import main
from aisim_gui.design.loading import load_topology
from aisim_gui.engine.collective_fit import LARGE_BYTES, calibrate
from aisim_gui.engine.planning.collectives.link_parameters import nearest_calibrations
from aisim_gui.experiments.collective_curves import bus_bandwidth_gbs, relative_errors, run_sizes, table_sweeps
from aisim_gui.fabric.graph import Fabric
from aisim_gui.fabric.routing.router import Router
from aisim_gui.formats.nccl_log import read_nccl_log
from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.system import load_system
from aisim_gui.spec.topology.calibration import CollectiveCalibration, calibration_beside, load_calibration
from aisim_gui.spec.topology.collectives import Timing
from aisim_gui.spec.topology.overrides import with_overrides
from aisim_gui.study.checking import check_files

REAL_LOGS = Path(__file__).resolve().parents[5] / "shared" / "samples" / "nccl-tests"
SWEEP = Path(__file__).parents[3] / "formats" / "files" / "sweep.txt"
SIZE = 2_400_000
FIGURES = {
    "type": "all_gather",
    "ranks": 4,
    "steps": 3,
    "usable_bw_gbs": 50,
    "step_latency_ns": 3000,
    "route_bw_gbs": 100,
    "route_latency_ns": 2000,
}


@pytest.fixture
def chip(graphs):
    return topology(graphs.switch(8) | {"collectives": [FIGURES]})


def result(chip, *others, **keys):
    return run(chip, [{"id": "c", "type": "all_gather", "nbytes": SIZE, "ranks": "g[0-3]"} | keys, *others])["c"]


def test_figures_take_the_place_of_the_datasheets(chip):
    calibrated = result(chip)
    assert calibrated["total_ns"] == calibrated["formula_ns"] == approx(3 * (3000 + SIZE / 4 / 50))
    assert calibrated["calibration"] == "measured on 4 ranks: 50 GB/s usable, 3 µs a step"
    assert result(chip, calibrated=False, algorithm="ring")["total_ns"] == approx(3 * (2000 + SIZE / 4 / 100))
    assert result(chip, type="alltoall")["calibration"] == "datasheet"
    assert run(chip, [dma("copy", "g0", "g1", SIZE)])["copy"]["total_ns"] == approx(2000 + SIZE / 100)


@pytest.mark.parametrize(
    ("change", "step_ns"), [("bw_gbs=80", 3000 + SIZE / 4 / 40), ("latency_ns=1500", 3500 + SIZE / 4 / 50)]
)
def test_a_slowed_link_still_slows_it(chip, change, step_ns):
    assert result(with_overrides(chip, [f"g1->sw:{change}"]))["total_ns"] == approx(3 * step_ns)


def test_and_so_does_other_traffic(chip):
    assert result(chip, dma("copy", "g0", "g7", 100 * SIZE))["total_ns"] == approx(3 * (3000 + SIZE / 4 / 25))


def test_what_was_not_measured_borrows(chip):
    three = result(chip, ranks="g[0-2]")
    assert three["total_ns"] == approx(2 * (3000 + SIZE / 3 / 50))
    assert three["calibration"].startswith("borrowed from all_gather on 4 ranks")
    assert result(chip, type="broadcast")["total_ns"] == approx(3 * 3000 + SIZE / 50)
    # One step does not escape the start-up that was spread over three.
    assert result(chip, algorithm="direct")["total_ns"] == approx(3 * 3000 + 3 / 4 * SIZE / 50)


def test_of_several_rows_the_quickest_is_taken(graphs):
    chip = graphs.switch(4) | {"collectives": [FIGURES, FIGURES | {"usable_bw_gbs": 10, "step_latency_ns": 100}]}
    assert result(chip, nbytes=400)["total_ns"] == approx(3 * (100 + 100 / 10))
    assert result(chip)["total_ns"] == approx(3 * (3000 + SIZE / 4 / 50))


def test_figures_cannot_beat_the_datasheet(graphs):
    found = problems(topology, graphs.switch(2) | {"collectives": [FIGURES | {"usable_bw_gbs": 101}]})
    assert_problems(found, "chip.yaml … collectives[0] … cannot be above route_bw_gbs")


def test_a_fit_recovers_two_protocols_on_a_two_way_ring(graphs):
    # Two rings share the 3/4 that a rank sends: 3 steps of 1 µs at 25 GB/s, or of 20 µs at 75 GB/s.
    sizes = [4**power for power in range(4, 17)]
    rows = [Timing(size, min(3000 + size * 3 / 8 / 25, 60_000 + size * 3 / 8 / 75)) for size in sizes]
    fit = calibrate(topology(graphs.ring(4)), "all_gather", 4, rows, "log")
    assert [(each.usable_bw_gbs, each.step_latency_ns) for each in fit.calibrations] == [(25, 1000), (75, 20_000)]


@pytest.mark.parametrize(("reduces", "algorithm", "usable_gbs"), [(True, "in_switch", 80), (False, "ring", 100)])
def test_times_that_beat_a_ring(graphs, reduces, algorithm, usable_gbs):
    rows = [Timing(size, 5000 + size / 80) for size in (10**8, 10**9)]
    fit = calibrate(topology(graphs.switch(4, reduces)), "all_reduce", 4, rows, "log")
    assert (fit.calibrations[-1].algorithm, fit.calibrations[-1].usable_bw_gbs, fit.capped) == (
        algorithm,
        usable_gbs,
        not reduces,
    )


def test_a_users_log_calibrates_their_system(tmp_path, monkeypatch, capsys):
    def total_ns(*arguments):
        capsys.readouterr()
        assert main(["run", *arguments, "work.csv", "--json"]) == 0
        return json.loads(capsys.readouterr().out)["makespan_ns"]

    monkeypatch.chdir(tmp_path)
    shutil.copy(bundled("system")["a100_sxm"], "mine.yaml")
    Path("work.csv").write_text("type,nbytes,ranks,algorithm\nall_reduce,1e8,*.gpu[0-3],ring\n")
    datasheet_ns, measured_ns = approx(6 * (10_000 + 1e8 / 4 / 300)), approx(30_000 + 1e8 / 50)
    assert main(["calibrate", "mine.yaml", str(SWEEP), "-o", "figures.yaml"]) == 0
    assert [(each.usable_bw_gbs, each.step_latency_ns) for each in load_calibration(Path("figures.yaml"))] == [
        (75, 5000)
    ]
    assert total_ns("mine.yaml") == total_ns("a100_sxm") != datasheet_ns
    assert total_ns("a100_sxm", "--calibration", "figures.yaml") == measured_ns
    Path("calibration").mkdir()
    Path("figures.yaml").rename("calibration/mine.yaml")
    assert total_ns("mine.yaml") == measured_ns
    assert total_ns("mine.yaml", "--datasheet") == datasheet_ns
    assert main(["expand", "mine.yaml"]) == 0
    Path("flat.yaml").write_text(capsys.readouterr().out, encoding="utf-8")
    assert total_ns("flat.yaml") == measured_ns
    assert main(["run", "mine.yaml", "work.csv"]) == 0
    assert "ring       measured on 4 ranks: 75 GB/s usable, 5 µs a step" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dgx1"], "has no NCCL table"),
        (["a100_sxm", __file__], "is not an nccl-tests log"),
        (["five_node", str(SWEEP)], "ranks: asks for 4, and this has 2 accelerators"),
        (["a100_sxm", str(SWEEP), "--algorithm", "in_switch"], "in_switch cannot be fitted"),
        (["a100_sxm", "--collective", "allreduce"], "did you mean 'all_reduce'"),
    ],
)
def test_the_command_refuses(arguments, message, capsys):
    assert main(["calibrate", *arguments]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("name", bundled("system"))
def test_bundled_figures_are_the_commands_and_predict_rows_that_it_never_read(name, tmp_path):
    system = load_system(name)
    assert main(["calibrate", name, "-o", str(tmp_path / "made.yaml")]) == 0
    assert load_calibration(tmp_path / "made.yaml") == load_calibration(calibration_beside(system.path))
    for (collective, ranks), rows in table_sweeps(system, "int8").items():
        if collective in ("all_gather", "alltoall"):  # which do no arithmetic, so the element type cannot matter
            large = [row for row in rows if row.nbytes >= LARGE_BYTES]
            errors = relative_errors(load_topology(name, ranks), collective, ranks, large)
            assert fmean(map(abs, errors)) < 0.06, (collective, ranks)


# The target is 6% for all three. Broadcast, which borrows its figures, misses it; this keeps it from getting worse.
@pytest.mark.parametrize(("name", "bound"), [("allreduce", 0.06), ("alltoall", 0.06), ("broadcast", 0.07)])
@pytest.mark.skipif(not REAL_LOGS.is_dir(), reason="the measured logs are not here")
def test_real_logs_are_predicted(name, bound):
    log = read_nccl_log((REAL_LOGS / f"a100_8gpu_{name}.txt").read_bytes(), name)
    large = [row for row in log.rows if row.nbytes >= LARGE_BYTES]
    assert fmean(map(abs, relative_errors(load_topology("a100_sxm"), log.collective, 8, large))) < bound


def test_each_size_runs_alone(chip):
    ran = run_sizes(Router(Fabric(chip)), "alltoall", 4, "direct", [0, SIZE])
    assert ran.formula_ns == approx((2000, 2000 + SIZE / 4 / 100))
    assert ran.total_ns == approx((2000, 2000 + 3 * SIZE / 4 / 100))
    assert [details["algorithm"] for details in ran.details.values()] == ["direct", "direct"]


def test_a_tables_sizes_are_in_bytes():
    # The table's first row is 256 halves in 8.98 µs.
    assert table_sweeps(load_system("a100_sxm"))["all_gather", 2][0] == (512, approx(8980))


def test_bus_bandwidth():
    assert bus_bandwidth_gbs("all_reduce", 4, 1000, 10) == 150
    assert bus_bandwidth_gbs("alltoall", 4, 1000, 10) == 75
    assert bus_bandwidth_gbs("broadcast", 4, 1000, 10) == 100


def test_check_knows_a_calibration_file(tmp_path):
    row = "{type: all_reduce, ranks: 8, algorithm: ring, usable_bw_gbs: %s, step_latency_ns: 9, route_bw_gbs: 3, "
    row += "route_latency_ns: 1, steps: 14}"
    good, bad = tmp_path / "good.yaml", tmp_path / "bad.yaml"
    good.write_text(f"collectives:\n  - {row % 2}\n")
    bad.write_text(f"collectives:\n  - {row % 0}\n")
    passed, (problem,) = check_files([str(good), str(bad)])
    assert passed == {str(good): "a calibration of 1 row"}
    assert (problem.line, problem.key) == (2, "collectives[0].usable_bw_gbs")


def test_a_broadcast_borrows_a_gather_without_its_own_copy():
    # A byte takes 1/100 ns on the link, and as long again to copy: 1/100 + 1/100 on 2 ranks, and 1/100 + 1/400 on 5.
    gathers = [
        CollectiveCalibration(
            type="all_gather", ranks=ranks, usable_bw_gbs=usable_gbs, step_latency_ns=1, route_bw_gbs=300
        )
        for ranks, usable_gbs in ((2, 50), (5, 80))
    ]
    assert [row.usable_bw_gbs for row in nearest_calibrations(gathers, "broadcast", 5)] == [pytest.approx(100)]
    assert [row.usable_bw_gbs for row in nearest_calibrations(gathers[1:], "broadcast", 5)] == [80]


@pytest.mark.parametrize("algorithm", ["auto", "direct", "tree", "halving_doubling"])
def test_a_group_on_two_nodes_starts_as_one_node_does_and_then_crosses(graphs, algorithm):
    """One node's all-reduce starts in 6 × 3 µs, and a route has a head time of 2 µs."""
    chip = graphs.servers(4, 4)
    figures = {"type": "all_reduce", "ranks": 4, "steps": 6, "step_latency_ns": 3000, "route_latency_ns": 2000}
    chip["links"] = [link | {"latency_ns": 1000} for link in chip["links"]]
    chip["collectives"] = [figures | {"usable_bw_gbs": 100, "route_bw_gbs": 100}]
    request = {"id": "x", "type": "all_reduce", "nbytes": 0, "algorithm": algorithm}
    assert run(chip, [request | {"algorithm": "auto", "ranks": "s0.g*"}])["x"]["total_ns"] == pytest.approx(18_000)
    assert run(chip, [request])["x"]["total_ns"] == pytest.approx(20_000)
