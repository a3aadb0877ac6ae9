"""sweep.txt is made up: an all-reduce on 4 ranks that takes 30 µs plus its size at 50 GB/s."""

from pathlib import Path

import pytest
from building import assert_problems, problems

from aisim_gui.formats.nccl_log import read_nccl_log

REAL_LOGS = Path(__file__).resolve().parents[3] / "shared" / "samples" / "nccl-tests"
SWEEP = (Path(__file__).parent / "files" / "sweep.txt").read_text()
ROWS = ((4000, 30_080), (400_000, 38_000), (40_000_000, 830_000), (4_000_000_000, 80_030_000))


def read(text, file="run.log", **given):
    return read_nccl_log(text.encode(), file, **given)


def prefixed(prefix):
    return "".join(prefix + line for line in SWEEP.splitlines(keepends=True))


@pytest.mark.parametrize(
    "text",
    [
        SWEEP,
        "\ufeff" + SWEEP.replace("\n", "\r\n"),
        prefixed("[1,0]<stdout>:"),
        prefixed(" 0: "),
        prefixed("2025-01-02 10:11:12 \x1b[32m"),
        "".join(line for line in SWEEP.splitlines(keepends=True) if not line.startswith("#")),
        "box:71:71 [0] NCCL INFO Channel 00/02 : 0 1 2 3\n" * 8000 + SWEEP,
        SWEEP.replace("-1    38.00", "-1box:71:71 [0] NCCL INFO Launch mode Parallel\n    38.00"),
        SWEEP.replace("80030", "8.003e+04"),
        SWEEP.replace("#  Rank  1", "...").replace("#  Rank  2", "..."),
        SWEEP.replace("# Out of bounds values : 0 OK\n", "  8000000000  2000000000  float    sum    -1   1600"),
        "\n".join(line[:70] for line in SWEEP.splitlines()),
        "\n".join(line[:69] for line in SWEEP.splitlines()),
        SWEEP[: SWEEP.index("74.97") + 4],
    ],
    ids=[
        "plain", "windows", "mpirun", "srun", "stamped", "rows", "debug", "split", "exponent", "elided", "cut",
        "no in-place", "cut in busbw", "cut in the last busbw",
    ],
)  # fmt: skip
def test_logs_as_people_save_them(text):
    log = read(text)
    assert (log.collective, log.ranks, log.rows) == ("all_reduce", 4, ROWS)


def test_a_log_that_powershell_saved():
    assert read_nccl_log(SWEEP.replace("\n", "\r\n").encode("utf-16"), "run.log").rows == ROWS


@pytest.mark.parametrize(
    ("row", "ranks"),
    [
        ("4000000000 500000000 float none -1 3338.76 1198.0 599.02 0", 2),
        ("4000000000 125000000 float none -1 2777.71 1440.0 1260.0 0", 8),
        ("4000000000 125000000 float none -1 324.00 12346 10802 0", 8),
    ],
)
def test_large_rates_have_fewer_decimals(row, ranks):
    assert read(row, "all_gather.log").ranks == ranks


@pytest.mark.parametrize(
    ("columns", "file", "collective"),
    [
        ("sum -1 100.0 10.00 7.50 0 100.0 10.00 7.50 0", "run.log", "reduce_scatter"),
        ("none -1 100.0 10.00 7.50 0 100.0 10.00 7.50 0", "run.log", "all_gather"),
        ("none -1 100.0 10.00 7.50 0 100.0 10.00 7.50 N/A", "run.log", "alltoall"),
        ("none -1 100.0 10.00 7.50 N/A 100.0 10.00 7.50 N/A", "All2All.log", "alltoall"),
        ("none 0 100.0 10.00 10.00 0 100.0 10.00 10.00 0", "all_gather.log", "broadcast"),
        ("sum 0 100.0 10.00 10.00 0 100.0 10.00 10.00 0", "run.log", "reduce"),
        ("none 0 100.0 10.00 7.50 0 100.0 10.00 7.50 0", "scatter.log", "scatter"),
    ],
)
def test_the_columns_tell_the_collective(columns, file, collective):
    assert read(f"# Rank 3 Pid 7\n1000000 250000 float {columns}", file).collective == collective


@pytest.mark.parametrize("content", [b"", b"\x89PNG\0\xff", b"id,type,src\na,dma,b", b"# algbw, as a float\nnodes: {}"])
def test_other_files_are_not_logs(content):
    assert read_nccl_log(content, "file") is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWEEP + SWEEP, "run.log:27 … a second run"),
        (SWEEP.replace("38.00", "38,00"), "run.log:14: time: expected"),
        (SWEEP.replace("830.0", "83.00"), "run.log:15: algbw: 48.19 GB/s is not"),
        (SWEEP[: SWEEP.index("        4000 ")], "run.log:10: size: … no complete row"),
        ("$ ./build/hypercube_perf -g 4\n" + SWEEP, "collective: this log measures hypercube"),
        ("1000000 250000 float sum 0 100.0 10.00 15.00 0", "run.log:1: collective: … fits none"),
        ("1000000 250000 float none -1 100.0 10.00 7.50 N/A", "may time all_gather or alltoall"),
        ("1000000 250000 float none 0 100.0 10.00 10.00 0", "run.log:1: ranks: … give --ranks"),
    ],
    ids=range(8),
)
def test_what_is_unclear_is_refused(text, message):
    assert_problems(problems(read, text), message)


def test_what_the_user_says_must_fit_the_rows():
    assert read("1000000 250000 float none 0 100.0 10.00 10.00 0", ranks=6).ranks == 6
    assert_problems(problems(lambda: read(SWEEP, ranks=8, collective="all_reduce")), "run.log:16: busbw")


@pytest.mark.parametrize(
    ("name", "collective", "ranks"),
    [
        ("a100_8gpu_allreduce", "all_reduce", 8),
        ("a100_8gpu_alltoall", "alltoall", 8),
        ("a100_8gpu_broadcast", "broadcast", 8),
        ("h100_2node_16gpu_all_reduce_excerpt", "all_reduce", 16),
    ],
)
@pytest.mark.skipif(not REAL_LOGS.is_dir(), reason="the measured logs are not here")
def test_real_logs_are_known_without_their_names(name, collective, ranks):
    log = read_nccl_log((REAL_LOGS / f"{name}.txt").read_bytes(), "log")
    assert (log.collective, log.ranks) == (collective, ranks)


@pytest.mark.parametrize(
    ("file", "ranks", "expected"), [("a", 8, "sendrecv"), ("a", 2, "all_reduce"), ("sendrecv.log", 2, "sendrecv")]
)
def test_sendrecv_is_told_from_an_all_reduce_without_its_program_name(file, ranks, expected):
    text = f"#  Rank {ranks - 1} Pid 1 on host\n1000000 250000 float sum -1 10.00 100.00 100.00 0\n"
    assert read_nccl_log(text, file).collective == expected
