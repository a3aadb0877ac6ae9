"""The picture of the lanes in view, made a little at a time, so that no number of bars holds a frame up.

Few bars are painted afresh for each view. Lanes with many also get an overview of the whole run at every level of
detail, made once, which then serves all but the closest views.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from aisim_gui.analysis.indexes.grouping import Window, starts_of
from aisim_gui.analysis.timeline.lanes import Lanes
from aisim_gui.analysis.timeline.time_bins import Cells, TimeBins
from aisim_gui.spec.core.columns import Flags, Ints

_FINEST_COLUMNS, _LEVELS = 2**15, 7
_BLOCK_CELLS = 2**17
# Work is counted in bars, not timed, so a small run is whole in its first frame however busy the machine is.
_MANY_BARS = 30_000
_WORK_OF_PIECE = 1000
_CELLS_PER_WORK = 32


@dataclass(frozen=True)
class View:
    """Row r is the `stride` lanes from r × stride. Each of its tracks is a strip of cells, unless they are `merged`."""

    rows: range
    window_ns: Window
    columns: int
    stride: int = 1
    merged: bool = False


@dataclass(frozen=True)
class LaneImage:
    """Row rows[i] of the view has strips offsets[i]:offsets[i + 1]."""

    view: View
    offsets: Ints
    cells: Cells


class Picture:
    """Call `look`, and then `work` until it says that it is done. `cells` is always the best that there is so far.

    `layers` gives each ink's place in the order of painting, and the cells have those in place of inks.
    """

    def __init__(self, lanes: Lanes, run_ns: float, layers: Ints, only: Flags | None = None) -> None:
        self._lanes, self._run_ns, self._layers, self._only = lanes, run_ns, layers, only
        self._overviews: dict[int, list[Cells]] = {}
        self._sheet: LaneImage | None = None
        self._last_sharp: LaneImage | None = None
        self._job: Iterator[int] = iter(())
        self._survey: Iterator[int] | None = None
        self._is_heavy = False
        self.sharp = True

    def look(self, view: View) -> LaneImage:
        """The sheet for a view. `work` goes on to change its cells."""
        if self._sheet is not None and self._sheet.view == view:
            return self._sheet
        if self._sheet is not None and (self._sheet.view.stride, self._sheet.view.merged) != (view.stride, view.merged):
            self._overviews, self._last_sharp = {}, None
        if self._sheet is None or replace(self._sheet.view, window_ns=view.window_ns, columns=view.columns) != view:
            self._survey = None
            near = range(view.rows.start - len(view.rows), view.rows.stop + len(view.rows))
            self._overviews = {row: levels for row, levels in self._overviews.items() if row in near}
        tracks = np.ones(len(view.rows), dtype=np.int64) if view.merged else self._lanes.tracks_of(view.rows)
        offsets = starts_of(tracks)
        sheet = self._sheet = LaneImage(view, offsets, np.zeros((offsets[-1], view.columns), dtype=np.uint8))
        # Up to half as wide again as a pixel, an overview's cells look no different.
        is_close = self._run_ns / _FINEST_COLUMNS > 1.5 * (view.window_ns[1] - view.window_ns[0]) / view.columns
        known = [row for row in view.rows if row in self._overviews]
        self._copy_overviews(sheet, known)
        wanted = list(view.rows) if is_close else [row for row in view.rows if row not in self._overviews]
        self._job, self.sharp = self._paint(sheet, wanted), not wanted
        if self.sharp:
            self._last_sharp = sheet
        elif self._is_heavy:
            self._copy_last_sharp(sheet, wanted)
        return sheet

    def work(self, bars: int, ahead: bool = True) -> bool:
        """About this many bars' worth: on the view, and then if `ahead` on overviews. True once nothing is left."""
        for done in self._job:
            if (bars := bars - done) <= 0:
                return False
        if self._sheet is None or not self._is_heavy:
            return True
        self._survey = self._survey or self._make_overviews(self._sheet)
        if not ahead:
            return all(row in self._overviews for row in self._sheet.view.rows)
        return all((bars := bars - done) > 0 for done in self._survey)

    def _paint(self, sheet: LaneImage, rows: list[int]) -> Iterator[int]:
        view, total = sheet.view, 0
        for block, shares, done in self._blocks(sheet, rows, view.window_ns, view.columns):
            if shares is None:
                total += done
                self._is_heavy |= total > _MANY_BARS
            else:
                sheet.cells[self._strips(sheet, block)] = shares.cells()
            yield done
        self.sharp, self._last_sharp = True, sheet

    def _make_overviews(self, sheet: LaneImage) -> Iterator[int]:
        rows = [row for row in sheet.view.rows if row not in self._overviews]
        for block, shares, done in self._blocks(sheet, rows, (0.0, self._run_ns), _FINEST_COLUMNS):
            if shares is not None:
                levels, top = shares.levels(_LEVELS), self._strips(sheet, block).start
                for row in block:
                    own = self._strips(sheet, range(row, row + 1))
                    self._overviews[row] = [cells[own.start - top : own.stop - top] for cells in levels]
                done += levels[0].size // 8
            yield done

    def _blocks(
        self, sheet: LaneImage, rows: list[int], window_ns: Window, columns: int
    ) -> Iterator[tuple[range, TimeBins | None, int]]:
        """Often, some neighbouring rows and the work done on them. Their shares come with them once complete."""
        if not rows:
            return
        view, stride = sheet.view, sheet.view.stride
        read = self._lanes.reader(window_ns, (window_ns[1] - window_ns[0]) / columns, self._only)
        most = max(_BLOCK_CELLS // columns // int(np.diff(sheet.offsets).max()), 1)
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            for first in range(run[0], run[-1] + 1, most):
                block = range(first, min(first + most, run[-1] + 1))
                strips, count = self._strips(sheet, block), 0
                shares = TimeBins(strips.stop - strips.start, columns, window_ns, on_top=not view.merged)
                for bars in read(range(block.start * stride, min(block.stop * stride, len(self._lanes)))):
                    if view.merged:
                        strip = bars.lane // stride - block.start
                    else:
                        strip = sheet.offsets[bars.lane - view.rows.start] + (bars.track - strips.start)
                    shares.add(strip, self._layers[bars.ink], bars.start_ns, bars.end_ns)
                    count += len(strip)
                    yield block, None, len(strip) + _WORK_OF_PIECE
                cells = (strips.stop - strips.start) * columns
                yield block, shares, min(count, cells) // 2 + cells // _CELLS_PER_WORK

    def _copy_overviews(self, sheet: LaneImage, rows: list[int]) -> None:
        if not rows:
            return
        (begin_ns, end_ns), columns = sheet.view.window_ns, sheet.view.columns
        per_column = (end_ns - begin_ns) / columns * _FINEST_COLUMNS / self._run_ns
        level = int(np.clip(np.log2(per_column), 0, _LEVELS - 1))
        count = _FINEST_COLUMNS >> level
        edges = np.linspace(begin_ns, end_ns, columns + 1) * (count / self._run_ns)
        # The first and last cell whose middle is in each column, or else the one under it.
        first = np.clip(np.minimum(edges[:-1] + 0.5, (edges[:-1] + edges[1:]) / 2), 0, count - 1).astype(np.int64)
        last = np.clip(np.append(first[1:], round(edges[-1])) - 1, first, count - 1)
        cells = np.concatenate([self._overviews[row][level][:, first[0] : last[-1] + 1] for row in rows])
        strips = np.repeat(np.isin(sheet.view.rows, rows), np.diff(sheet.offsets))
        sheet.cells[strips] = np.maximum(cells.take(first - first[0], axis=1), cells.take(last - first[0], axis=1))

    def _copy_last_sharp(self, sheet: LaneImage, rows: list[int]) -> None:
        """Stretched to fit, it stands in for these rows until they are painted."""
        if (old := self._last_sharp) is None:
            return
        (begin_ns, end_ns), (old_begin_ns, old_end_ns) = sheet.view.window_ns, old.view.window_ns
        middles_ns = begin_ns + (np.arange(sheet.view.columns) + 0.5) * ((end_ns - begin_ns) / sheet.view.columns)
        column = (middles_ns - old_begin_ns) * (old.view.columns / (old_end_ns - old_begin_ns))
        inside = slice(*np.searchsorted(column, [0, old.view.columns]))
        if both := range(max(rows[0], old.view.rows.start), min(rows[-1] + 1, old.view.rows.stop)):
            stretched = old.cells[self._strips(old, both)].take(column[inside].astype(np.int64), axis=1)
            sheet.cells[self._strips(sheet, both), inside] = stretched

    @staticmethod
    def _strips(sheet: LaneImage, rows: range) -> slice:
        first = sheet.view.rows.start
        return slice(int(sheet.offsets[rows.start - first]), int(sheet.offsets[rows.stop - first]))
