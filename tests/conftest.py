import pytest
import yaml

from aisim_gui import Study

# Two senders share one link: 10 kB each over 100 GB/s, after a head of 10 ns. Alone that is 110 ns, together 210.
CHIP = """\
# Two senders and a memory.
params:
  wide:   400 GB/s   # from each sender
nodes:
  s: {kind: pe_dma, count: 2}
  r:   {kind: router}
  m:
    kind: hbm
    overhead_ns: 10  # the array
links:
  - {src: s*, dst: r, bw_gbs: $wide}
  - {src: r, dst: m, bw_gbs: 100}    # the narrow one
"""
WORK = "id,src,dst,nbytes\na,s0,m,10000\nb,s1,m,10000\n"


@pytest.fixture
def files(tmp_path):
    def write(chip=CHIP, work=WORK):
        (tmp_path / "chip.yaml").write_bytes(chip.encode() if isinstance(chip, str) else chip)
        (tmp_path / "work.csv").write_text(work, encoding="utf-8")
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.csv")

    write.chip = CHIP
    return write


@pytest.fixture
def study(files):
    return Study(*files())


@pytest.fixture(autouse=True)
def _own_settings(tmp_path_factory, monkeypatch):
    """A test must neither read nor change the developer's settings, ledger or unsaved work."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "settings"))
    for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("data")))


@pytest.fixture
def paths(tmp_path):
    def write(chip, *transactions):
        (tmp_path / "chip.yaml").write_text(chip)
        (tmp_path / "work.yaml").write_text(yaml.safe_dump({"transactions": list(transactions)}))
        return str(tmp_path / "chip.yaml"), str(tmp_path / "work.yaml")

    return write
