"""Files as people save them give the same result as a clean file. Bad or oversized files are refused."""

import json

import pytest
from pytest import approx

from aisim_gui.cli import main

CHIP = "nodes:\n  a: {kind: gpu}\n  b: {kind: gpu}\nlinks:\n  - {src: a, dst: b, bw_gbs: 400 Gb/s}\n"
WORK = "id,src,dst,nbytes\nt,a,b,1 GB\n"
DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{at}: &a{at} [*a{at - 1}, *a{at - 1}]\n" for at in range(1, 41))


@pytest.fixture
def run(tmp_path, capsys):
    def outcome(chip=CHIP, work=WORK, command="run"):
        (folder := tmp_path / "mätningar 测试").mkdir(exist_ok=True)
        (folder / "chip.yaml").write_bytes(chip.encode())
        (folder / "work.csv").write_bytes(work.encode())
        status = main([command, str(folder / "chip.yaml"), str(folder / "work.csv"), "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)["makespan_ns"]

    return outcome


@pytest.mark.parametrize(
    ("chip", "work"),
    [
        (CHIP, WORK),
        ("\ufeff" + CHIP.replace("\n", "\r\n"), "\ufeff" + WORK.replace("\n", "\r\n")),
        (CHIP.replace("400 Gb/s", "5e1"), WORK.replace("1 GB", "1e9")),
        (CHIP.replace("a: {", "a: &g {").replace("b: {kind: gpu}", "b: {<<: *g}"), WORK.replace(",", "\t")),
        (CHIP.replace(" a", " no").replace(" b:", " 010:").replace(" b,", " 010,"), WORK.replace("a,b", "no,010")),
        (CHIP.replace(" a", " kärna"), WORK.replace(",a,", ",kärna,")),
        (CHIP, "Copies, second try\n\n NBytes ;Dst;SRC;At ns\n;;;\n0,001 TB;b;a;\n\n"),
        (CHIP, "src,dst,nbytes [MB],at (ms)\na,b,500,10\n"),
        (CHIP, '"","id","src","dst","nbytes","at_ns","after"\n"1","x","a","b",1e+09,NA,NA\n'),
        (CHIP, ",id,src,dst,nbytes,after\n0,1,a,b,5e8,\n1,2,b,a,5e8,1.0\n"),
        (CHIP, "id,src,dst,nbytes,after\nNA,a,b,5e8,\nx,b,a,5e8,NA\n"),
        (CHIP, "id,src,dst,nbytes,after\n1,b,a,0,\n1.0,a,b,5e8,\nx,b,a,5e8,1.0\n"),
        (CHIP, "id,src,dst,nbytes\n#N/A,a,b,1 GB\n# old,a,b,1 GB\n"),
        (CHIP, 'type,ranks,nbytes\nbroadcast,"[a,b]",1 GB\n'),
    ],
)
def test_a_gigabyte_at_400_gigabits_takes_20_ms(run, chip, work):
    assert run(chip, work) == approx(20e6)


def test_binary_and_decimal_prefixes_differ(run):
    assert run(CHIP.replace("Gb/s", "GB/s"), WORK.replace("GB", "GiB")) == approx(2**30 / 400)


@pytest.mark.parametrize(
    ("chip", "work", "message"),
    [
        (CHIP.replace("400 Gb/s", "4 ns"), WORK, "chip.yaml:5: bw_gbs: '4 ns' is a time"),
        (CHIP.replace("400 Gb/s", "0"), WORK, "chip.yaml:5: bw_gbs: must be more than zero"),
        (CHIP.replace("400 Gb/s", ".nan"), WORK, "chip.yaml:5: bw_gbs: must be a finite number"),
        (CHIP.replace("bw_gbs", "bw_gbps"), WORK, "did you mean 'bw_gbs'"),
        (CHIP.replace("b: {", "a: {"), WORK, "chip.yaml:3: a: repeated key"),
        ("", WORK, "chip.yaml:1: the file is empty"),
        (CHIP, "id,src,dst,nbytes,after\nx,a,b,1,y\ny,a,b,1,x\n", "work.csv:2"),
        (CHIP, "nbytes,src,dst\n#DIV/0!,a,b\n", "work.csv:2: nbytes: expected a number"),
        (CHIP, "src;dst;nbytes;at_ns\na;b;100.000;0.500\n", "work.csv:2: nbytes: '100.000' is ambiguous beside"),
        (CHIP, "src\tdst\tnbytes\tat_ns\na\tb\t1\t1.500\na\tb\t1\t2.500,5\n", "beside '2.500,5' on line 3"),
        (CHIP, "id,source,dest,bytes\nt,a,b,1\n", "bytes: unknown column"),
        (CHIP.replace("a: {kind: gpu", "a: {kind: x").replace("dst: b", "dst: c"), WORK, "5: dst: no node is called"),
        ("PK\3\4\0", WORK, "is a packed file"),
        ("nodes: " + "[" * 100_000, WORK, "nest"),
        (DOUBLING, WORK, "aliases expand past the limit"),
        ("nodes: {a: {kind: hbm, count: 1e12}}", WORK, "nodes, past the limit"),
        (
            "nodes: {r: {kind: router, grid: [100, 100, 100]}}\nlinks: [{connect: torus, among: r*}]",
            WORK,
            "3,000,000 links",
        ),
        (
            "templates: {a: {nodes: {x: {template: b}}}, b: {nodes: {x: {template: a}}}}\nnodes: {t: {template: a}}",
            WORK,
            "a → b → a",
        ),
    ],
    ids=range(18),
)
def test_refusals(run, chip, work, message):
    assert message in run(chip, work)


def test_check_lists_every_problem_at_once(run):
    found = run(CHIP.replace("gpu", "gup").replace("400 Gb/s", "0"), WORK.replace("1 GB", "-1"), "check")
    assert [line.partition("测试")[2][1:].split(": ")[0] for line in found.splitlines()] == [
        "chip.yaml:2",
        "chip.yaml:3",
        "chip.yaml:5",
        "work.csv:2",
    ]


def test_a_file_never_runs_code(run, tmp_path):
    assert "chip.yaml:1" in run(f'nodes: !!python/object/apply:os.mkdir ["{tmp_path / "ran"}"]')
    assert "cannot work out" in run("params: {x: 1}\nnodes: {a: {kind: gpu, slots: $x + exit(3)}}")
    assert not (tmp_path / "ran").exists()
