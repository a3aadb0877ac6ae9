"""A profiler trace in the window. See `overlapped_step` for the job's times."""

import zipfile

import pytest
from profiler_traces import two_ranks
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from aisim_gui.study.storage.views import Views
from aisim_gui.study.storage.writer import study_bytes
from aisim_gui.ui.widgets.theme import LIGHT


@pytest.fixture
def user(five, tmp_path):
    """Drop the folder on a chip that has no GPUs, and keep the recorded times."""
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(two_ranks(tmp_path / "secret", "secret", gpu="NVIDIA A100")))])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    five.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    five.qtbot.waitUntil(lambda: five.session.document.draft.is_trace, timeout=30_000)
    five.session.document.set("workload:trace:recorded=true")
    five.settle()
    return five


def test_a_dropped_folder_shows_its_streams_and_steps(user):
    assert user.session.runs.chip.topology.name == "a100_sxm"
    plot = user.open_panel("timeline").shown
    assert (plot.label_of(3).text, plot.label_of(3).note) == ("rank 1 · thread 1", "straggler")
    user.click_in(plot.viewport(), plot.position_of(200_000, 2.4))
    assert "all_reduce" in user.inspected() and "in the trace" in user.inspected().lower()
    assert "Waited 40 µs for its peers" in plot.tip_at(QPointF(plot.x_scale.pixel(120_000), plot.y_scale.pixel(2.4)))

    view = user.open_panel("formula").replay
    assert "Rank 1 is the straggler" in view.strip.remark.text()
    user.qtbot.wait(20)
    user.click_in(view.steps.viewport(), QPoint(10, view.steps.position_of(0, 0.5).y()))
    assert [view.steps.label_of(row).text for row in range(view.steps.row_count)] == ["step 3", "rank 0", "rank 1"]
    first = view.operators.topLevelItem(0)
    assert [first.text(column) for column in (0, 3, 4, 5)] == ["first", "120 µs", "140 µs", "recorded"]
    assert "Source: recorded" in first.toolTip(5)
    user.click_in(view.operators.viewport(), view.operators.visualItemRect(first).center())
    assert [name[:8] for name in user.session.selection.several[1]] == ["r0.first", "r1.first"]
    for chart in (plot, view.steps, view.operators):
        figure = chart.figure(LIGHT)
        assert {len(row) for row in figure.rows()} == {len(figure.columns)}


def test_side_by_side_shows_the_streams_of_both_runs(user):
    user.session.inputs.duplicate("workload")
    user.session.document.set("workload:trace:kernel_scale=0.5")
    user.settle()
    columns = user.open_panel("side-by-side").columns
    user.qtbot.waitUntil(lambda: all(column.side.run for column in columns), timeout=30_000)
    assert sorted(column.plot.replay.table.end_ns.max() for column in columns) == [178_000, 253_000]
    assert all(column.plot.isVisible() and column.plot.row_count == 6 for column in columns)


def test_the_form_changes_the_replay_and_the_comparison_says_so(user, tmp_path):
    user.command("keep-run")
    editor = user.open_panel("workload").form.editors["kernel_scale"]
    user.qtbot.keyClicks(editor, "0.5")
    user.press(Qt.Key.Key_Return, editor)
    assert user.session.runs.result.makespan_ns == 178_000
    user.open_panel("compare")
    user.qtbot.waitUntil(lambda: user.session.results.difference() is not None)
    assert user.session.results.difference().changes == ("trace: kernel_scale 1 → 0.5",)
    (path := tmp_path / "copy.zip").write_bytes(study_bytes(user.session.files.study_contents(Views()), path))
    with zipfile.ZipFile(path) as archive:
        assert not [name for name in archive.namelist() if b"secret" in name.encode() + archive.read(name)]
