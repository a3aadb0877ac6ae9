"""Workloads and measurements follow the same rules for numbers, headings, titles and comments."""

import random

import pytest
from building import assert_problems, problems

from aisim_gui.cli.entry import main
from aisim_gui.operators.tables.table_files import columns_of
from aisim_gui.spec.files import text_table
from aisim_gui.spec.workload.files import load_workload


@pytest.fixture
def columns(tmp_path):
    def read(text):
        (tmp_path / "m.csv").write_text(text, encoding="utf-8")
        return columns_of(tmp_path / "m.csv")

    return read


@pytest.mark.parametrize(
    ("delimiter", "cell", "value"),
    [
        (",", "1,500", None),
        ("\t", "1,500", None),
        (";", "1.500", None),
        (",", "1.500", 1.5),
        (";", "1,500", 1.5),
        (",", "1,500.25", 1500.25),
        (";", "1.500,25", 1500.25),
        ("\t", "0,125", 0.125),
        (";", "1,5E+03", 1500),
        (",", "2 s", 2000),
    ],
)
def test_a_time_is_read_alike_in_both(columns, delimiter, cell, value):
    def measured_ms():
        return columns(f'm{delimiter}latency\n1{delimiter}"{cell}"\n').times("latency")[0]

    def at_ms():
        text = "src|dst|nbytes|at (ms)\na|b|1|".replace("|", delimiter) + f'"{cell}"\n'
        return load_workload("w.csv", content=text).entries[0].spec.at_ns / 1e6

    for read in (measured_ms, at_ms):
        if value is None:
            assert_problems(problems(read), ".csv:2: … ambiguous")
        else:
            assert read() == value


def test_a_size_may_have_its_thousands_marked(columns):
    assert columns('m,latency\n"1,500",1\n"16,000",1\n').whole("m").tolist() == [1500, 16_000]
    assert columns("m;latency\n1.500;1\n1 024;1\n").whole("m").tolist() == [1500, 1024]


@pytest.mark.parametrize(
    ("delimiter", "other", "cell", "value"),
    [
        (";", "0.25", "1.500", 1.5),
        (";", "0,25", "1.500", 1500),
        ("\t", "0,25", "1,500", 1.5),
        (",", "0.25", "1,500", 1500),
    ],
)
def test_another_fraction_in_the_column_settles_a_number(columns, delimiter, other, cell, value):
    measured = f'm|latency\n1|"{cell}"\n2|{other}\n'.replace("|", delimiter)
    assert columns(measured).times("latency").tolist() == [value, 0.25]
    work = f'src|dst|nbytes|at_ns\na|b|1|"{cell}"\na|b|1|{other}\n'.replace("|", delimiter)
    assert [entry.spec.at_ns for entry in load_workload("w.csv", content=work).entries] == [value, 0.25]


def test_mixed_decimal_marks_are_refused(columns):
    assert_problems(problems(columns("m;latency\n1;1,500\n2;0.25\n").times, "latency"), "m.csv:2: … beside '0.25'")
    both = columns("m;latency\n1;1.500\n2;0.25\n3;0,75\n")
    assert_problems(problems(both.times, "latency"), "m.csv:2: … beside '0,75'")


@pytest.mark.parametrize(
    "heading", ["latency (us)", "Latency [µs]", "latency_us", "LATENCY (US)", "latency in microseconds", "latency/us"]
)
def test_a_heading_gives_the_unit_of_a_time(columns, heading):
    assert columns(f"m,{heading}\n1,250\n2,1 ms\n").times("latency").tolist() == [0.25, 1]


def test_the_table_of_exchanges_is_in_microseconds(columns):
    for heading, cell in (("latency", "250"), ("latency (ms)", "0.25"), ("latency", "0.25 ms")):
        assert columns(f"comm_backend,num_tokens,{heading}\nx,1,{cell}\n").times("latency").tolist() == [250]


def test_titles_and_comments_are_skipped(columns):
    table = columns("GEMM latency, H100\n# columns: m, n, latency\nm,n,latency,Power (kW)\n\n# warm\n1,2,3,0.5\n,,,\n")
    assert (table.whole("n").tolist(), table.amounts("power").tolist(), table.notes) == ([2], [500], ())


@pytest.mark.parametrize(
    ("row", "message"), [(",,ms", "holds units"), ("Total,4,5", "row of totals"), ('1,2,"3', "never closes")]
)
def test_a_row_that_is_no_measurement_is_named(columns, row, message):
    assert_problems(problems(columns, f"m,n,latency\n1,2,3\n{row}\n"), f"m.csv:3: … {message}")


def test_only_an_overhead_may_be_zero(columns):
    table = columns("m,latency\n1,0\n")
    assert table.times("latency", may_be_zero=True).tolist() == [0]
    assert_problems(problems(table.times, "latency"), "above zero")


def test_a_complete_row_that_is_skipped_is_mentioned():
    text = "z,p,m,1\nid,src,dst,nbytes\n#a,p,m,1\n# slow, but why, and when, then\n#2,p,m,1\n# b,p,m,4 KiB\n'#c,p,m,1\n"
    work = load_workload("w.csv", content=text)
    assert work.entries.ids() == ["#2", "#c"]
    assert_problems(work.notes, "w.csv:1: a complete row … title", "w.csv:3: 2 complete rows (lines 3, 6) … comment")


def test_check_knows_measurements_and_mentions_skipped_rows(tmp_path, capsys):
    (times := tmp_path / "m.csv").write_text("gemm_dtype,m,n,k,latency\nfp8,1,2,3,4\n#fp8,2,2,3,5\n")
    (work := tmp_path / "w.csv").write_text("id,src,dst,nbytes\n#a,dma0,hbm,1\nb,dma0,hbm,1\n")
    assert main(["check", str(times), "five_node", str(work)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert_problems(lines, "1 measurement for the gemm", "m.csv:3: a complete", "five_node", "1 tr", "w.csv:2: a comp")
    times.write_text("gemm_dtype,m,n,k,latency\nfp8,1,2,3,slow\n")
    assert main(["check", str(times)]) == 2
    assert "m.csv:2: latency: expected a number" in capsys.readouterr().err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_through_cells_that_span_several(end):
    text = f'src,dst,nbytes,note{end}a,b,1,"one{end}{end}three{end}"{end}{end}a,b,-1,{end}'
    assert_problems(problems(load_workload, "w.csv", None, None, text), "w.csv:7: nbytes:")


@pytest.mark.parametrize("seed", range(30))
def test_lines_that_are_split_give_the_rows_that_the_csv_module_gives(seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(text_table, "PIECE_LENGTH", chance.choice([1, 20, 1000]))
    delimiter, line_end = chance.choice(",;\t|"), chance.choice(["\n", "\r\n", "\r"])
    cells = ["a", "12", "", "b c", "é"] * 9 + [" indented", "#"] + ['"two\nlines"'] * (seed % 5 == 0)
    rows = [chance.choices(cells, k=chance.choice([3] * 12 + [0, 1, 2, 4, 7])) for _ in range(60)]
    text = line_end.join(["A title", *map(delimiter.join, [["x", "y", "z"], *rows])]) + line_end * (seed % 3)
    parsed, split = (text_table.TextTable(text, "", {"x", "y"}.__contains__, "") for _ in range(2))
    expected = [(line, row) for rows, lines in parsed.batches(7) for row, line in zip(rows, lines, strict=True) if row]
    found = []
    for block in split.blocks():
        for row, line in enumerate(block.lines):
            found.append((line, cells := block.row(row)))
            assert [column[row] for column in block.columns] == cells + [""] * (len(block.columns) - len(cells))
    assert found == expected and len(found) > 40


def test_numbers_with_spare_zeros_or_a_bare_point_are_read_in_full(tmp_path):
    (tmp_path / "w.csv").write_text("src,dst,nbytes,at_ns\na,b,007,.5\na,b,9007199254740993,5.\n")
    entries = load_workload(tmp_path / "w.csv").entries
    assert entries.table.numbers["nbytes"].tolist() == [7, 2**53 + 1]
    assert entries.table.numbers["at_ns"].tolist() == [0.5, 5.0]
