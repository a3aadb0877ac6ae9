"""Reading workloads as spreadsheets save them, and saving workloads as new files."""

import json

import pytest
from building import assert_problems, dma, problems, workload

from aisim_gui.spec.files.bundled import bundled
from aisim_gui.spec.workload.files import load_workload
from aisim_gui.spec.workload.saving import save_workload

CLEAN = "id,type,src,dst,nbytes,at_ns,after\nä,dma,p,m,4096,,\nb,dma,p,m,65536,1.5,ä\n"
FORMS = {
    "clean": CLEAN,
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5").replace("65536", "65.536"),
    "title and gaps": "Run 3, May\n\n" + CLEAN.replace("\nb", "\n,,,,,,\n\n# next\nb"),
    "comments": CLEAN + "# then, later\n#c,dma,p,m,1,,\n",
    "headings": ' NBytes , At ns,ID,After,Dst,Src,Type\n4 KiB,,ä,,m,p,DMA\n"65,536", 1500 ps, b ,ä,m,p,\n',
    "pandas": ",id,src,dst,nbytes,at_ns,after\n0,ä,p,m,4096.0,0.0,\n1,b,p,m,65536.0,1.5,ä\n",
    "remarks": 'id,src,dst,nbytes,at_ns,after,Notes,\nä,p,m,4096,,,"two\nlines",\nb,p,m,65536,1.5,ä\n',
}


@pytest.fixture
def table(tmp_path):
    def load(content):
        (tmp_path / "w.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_workload(tmp_path / "w.csv")

    return load


def contents(work):
    return [(entry.id, entry.spec.model_dump(exclude={"id"})) for entry in work.entries]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_is_the_same_workload_as_yaml(table, form):
    expected = workload([dma("ä", "p", "m", 4096), dma("b", "p", "m", 65536, at_ns=1.5, after=["ä"])])
    assert contents(table(FORMS[form])) == contents(expected)


@pytest.mark.parametrize(
    ("delimiter", "key", "cell", "value"),
    [
        (",", "nbytes", "64,000", 64_000),
        (",", "nbytes", "64.000", 64),
        (";", "nbytes", "64.000", 64_000),
        (";", "nbytes", "64,000", 64),
        (";", "nbytes", "1,5 KiB", 1536),
        (";", "nbytes", "1,024E+03", 1024),
        ("\t", "nbytes", "1.048.576", 2**20),
        ("\t", "nbytes", "64.000", None),
        (",", "at_ns", "1.500", 1.5),
        (",", "at_ns", "1,234.5", 1234.5),
        (",", "at_ns", "1,500", None),
        ("\t", "at_ns", "1,5", 1.5),
        (";", "at_ns", "1,500", 1.5),
        (";", "at_ns", "1.234,5", 1234.5),
        (";", "at_ns", "1.5", 1.5),
        (";", "at_ns", "1.500", None),
    ],
)
def test_points_and_commas_in_numbers(table, delimiter, key, cell, value):
    row = {"src": "p", "dst": "m", "nbytes": "1", key: f'"{cell}"'}
    text = f"{delimiter.join(row)}\n{delimiter.join(row.values())}\n"
    if value is None:
        assert_problems(problems(table, text), f"w.csv:2: {key}: … ambiguous")
    else:
        assert getattr(table(text).entries[0].spec, key) == value


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("\n", ["w.csv:1: the file is empty"]),
        ('src,dst,nbytes,note\np,m,1,"first\np,m,2,second', ["w.csv:2: a quote … never closes"]),
        ("a,p,m,1\n", ["no header row"]),
        (CLEAN.encode("utf-32"), ["w.csv: is not UTF-8, UTF-16 or Windows-1252"]),
        ("src,dst,nbyte,atns,dst\n", ["did you mean 'nbytes'", "did you mean 'at_ns'", "dst: repeated column"]),
        (
            'title\nsrc,dst,nbytes\np,"m\n",4,096\np,m,x\n',
            [":3: '096' is in column 4", ":5: nbytes: expected a number"],
        ),
    ],
)
def test_tables_that_are_refused(table, content, expected):
    assert_problems(problems(table, content), *expected)


@pytest.mark.parametrize("suffix", [".yaml", ".json", ".csv", ".tsv"])
def test_odd_entries_survive_saving(tmp_path, suffix):
    ids = ["no", "010", "10", "1.10", "null", "5e1", "=SUM(A1)", "'-x", "#1", "#a", "'#a", "größe🚀", 'a"b']
    entries = [dma(name, name, "m", "64 KiB", at_ns=1.125, after=ids[:index]) for index, name in enumerate(ids)]
    entries.append({"generate": "neighbour", "src": "*.p", "dst": "*.m", "nbytes": 1, "shift": -1})
    entries.append({"type": "memory_read", "src_pa": 2**63 + 1, "nbytes": 0})
    save_workload(workload(entries), path := tmp_path / f"größe{suffix}")
    assert contents(load_workload(path)) == contents(workload(entries))


def test_a_saved_file_is_what_its_name_says(tmp_path):
    work = workload([dma("=1+1", "p", "m", 8)])
    for name in ("w.json", "w.tsv"):
        save_workload(work, tmp_path / name)
    assert json.loads((tmp_path / "w.json").read_text()) == {"format": 1, "transactions": [dma("=1+1", "p", "m", 8)]}
    assert (tmp_path / "w.tsv").read_text().splitlines()[1] == "'=1+1\tdma\tp\tm\t8\t\t"


@pytest.mark.parametrize("name", bundled("workload"))
def test_bundled_workloads_survive_saving(tmp_path, name):
    save_workload(work := load_workload(name), tmp_path / "w.yaml")
    again = load_workload(tmp_path / "w.yaml")
    assert (contents(again), again.topology, again.description) == (contents(work), work.topology, work.description)


@pytest.mark.parametrize("cell", ['"0, 1 KiB; 3 KiB, 0"', "0 1024; 3 KiB 0", '"[[0, 1024], [3072, 0]]"'])
def test_a_table_holds_uneven_sizes(tmp_path, cell):
    (tmp_path / "w.csv").write_text(f"id,type,nbytes,sizes\nuneven,alltoall,,{cell}\neven,alltoall,64,NA\n")
    save_workload(load_workload(tmp_path / "w.csv"), tmp_path / "w.yaml")
    for name in ("w.csv", "w.yaml"):
        assert [entry.spec.sizes for entry in load_workload(tmp_path / name).entries] == [((0, 1024), (3072, 0)), None]


@pytest.mark.parametrize(
    ("written", "sizes"), [("[[0, 1 KiB], [3, 0]]", ((0, 1024), (3, 0))), ("[1 KiB, 3]", ((1024, 3),))]
)
def test_uneven_sizes_are_saved_to_a_table(tmp_path, written, sizes):
    (tmp_path / "w.yaml").write_text(f"transactions: [{{type: alltoall, sizes: {written}}}]")
    save_workload(load_workload(tmp_path / "w.yaml"), tmp_path / "w.csv")
    assert load_workload(tmp_path / "w.csv").entries[0].spec.sizes == sizes


def test_a_table_cannot_hold_a_launch(tmp_path):
    assert_problems(problems(save_workload, load_workload("chiplet_launch"), tmp_path / "w.csv"), "save as YAML")
    assert not list(tmp_path.iterdir())
