import json
import shutil

import pytest

from aisim_gui import InputError
from aisim_gui.cli import main
from aisim_gui.study.session import Session
from aisim_gui.ui.shell.window import MainWindow
from aisim_gui.ui.widgets.theme import DARK
from aisim_gui.workers.runner import InlineRunner

# The last read of two_barriers.json takes DRAM's time. In closed loop it starts 130 ns after the first read has ended.
_FROM_DRAM_NS = 94 + 90 + 103 + 2320 / 24
RECORDED_NS, CLOSED_NS = 1030 + _FROM_DRAM_NS, 100 + 184 + 2810 / (31.2 * 0.85) + 130 + _FROM_DRAM_NS


@pytest.fixture
def trace(files, tmp_path):
    return shutil.copyfile(files / "two_barriers.json", tmp_path / "capture.json")


def opened(*files, closed_loop=False):
    session = Session(InlineRunner(), closed_loop)
    session.files.open(files)
    return session


def ends_ns(session):
    session.jobs.collect()
    table = session.runs.result.trace.transactions
    return dict(zip(table.id, table.end_ns.tolist(), strict=True))


def makespan_ns(session):
    return pytest.approx(max(ends_ns(session).values()))


@pytest.mark.parametrize(("flags", "expected_ns"), [([], RECORDED_NS), (["--closed-loop"], CLOSED_NS)])
def test_run_tells_a_trace_by_its_content(capsys, trace, flags, expected_ns):
    assert main(["run", "wormhole", str(trace.rename(trace.with_suffix(".txt"))), "--json", *flags]) == 0
    assert json.loads(capsys.readouterr().out)["makespan_ns"] == pytest.approx(expected_ns)


def test_closed_loop_needs_a_trace(capsys):
    assert main(["run", "wormhole", "wormhole_tour", "--closed-loop"]) == 2
    assert "replays a NoC trace" in capsys.readouterr().err


def test_check_and_run_say_what_is_left_out(capsys, trace):
    trace.write_bytes(trace.read_bytes()[:-30])
    assert main(["check", str(trace)]) == 0
    assert "5 transactions on wormhole, from a Tenstorrent NoC trace\n  the file is cut" in capsys.readouterr().out
    assert main(["run", "wormhole", str(trace)]) == 0
    assert "cut short on line 12" in capsys.readouterr().err


def test_a_trace_brings_wormhole_unless_a_chip_with_tiles_is_open(trace, files):
    assert opened(trace).runs.chip.topology.name == "wormhole"
    for first, after in (("mesh", "wormhole"), ("blackhole", "blackhole")):
        session = opened(first)
        session.files.open([trace])
        assert session.runs.chip.topology.name == after
    assert makespan_ns(opened(files / "two_phases.json")) == 5 + 83 + 3680 / 32 + 20 + 110 + 100 + (
        2906 / 32 - 2810 / 31.2
    )


def test_reloading_keeps_the_mode(trace):
    session = opened(trace, closed_loop=True)
    session.files.reload()
    assert makespan_ns(session) == CLOSED_NS


@pytest.mark.parametrize("suffix", [".yaml", ".csv"])
@pytest.mark.parametrize("closed_loop", [False, True])
def test_a_saved_trace_runs_the_same_and_is_not_overwritten(trace, closed_loop, suffix):
    session, content = opened(trace, closed_loop=closed_loop), trace.read_bytes()
    with pytest.raises(InputError, match="save under another name"):
        session.files.save_workload(trace)
    session.files.save_workload(saved := trace.with_suffix(suffix))
    assert trace.read_bytes() == content
    assert ends_ns(opened("wormhole", saved)) == ends_ns(session)


def give_up_edits(window):
    """Close without a question, which nobody would answer if the test has failed."""
    window.files.disposable = window.session.document.revision


def test_the_window_switches_mode_and_asks_where_to_save(qtbot, trace, monkeypatch):
    session = opened(trace)
    qtbot.addWidget(window := MainWindow(session, DARK), before_close_func=give_up_edits)
    command = window.commands["closed-loop"]
    command.trigger()
    assert (command.isChecked(), makespan_ns(session)) == (True, CLOSED_NS)
    session.document.add({"id": "mine", "type": "barrier"})
    command.trigger()
    assert (command.isChecked(), makespan_ns(session)) == (False, RECORDED_NS)
    assert "mine" in ends_ns(session)
    offered = []
    monkeypatch.setattr(window.files, "_ask_and_save", lambda _title, path, *_: offered.append(path.name))
    window.commands["save"].trigger()
    assert offered == ["capture_workload.yaml"]
