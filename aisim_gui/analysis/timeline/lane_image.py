"""Rendering the visible lanes into cells, incrementally, so that any number of bars leaves the window responsive.

A view with few bars is painted from scratch. Lanes with many bars also get a cached overview of the whole run at every
level of detail. The overview then serves all but the most zoomed-in views.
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
# Work is counted in bars rather than timed, so a small run is complete in its first frame even on a busy machine.
_MANY_BARS = 30_000
_WORK_PER_CHUNK = 1000
_CELLS_PER_WORK = 32


@dataclass(frozen=True)
class View:
    """The part of the timeline to render. Row r covers `stride` lanes, starting at lane r × stride.

    Each track of a row is one strip of cells. If `merged` is set, the whole row is one strip.
    """

    rows: range
    window_ns: Window
    columns: int
    stride: int = 1
    merged: bool = False


@dataclass(frozen=True)
class LaneImage:
    """The cells of a view. Row view.rows[i] has strips offsets[i]:offsets[i + 1]."""

    view: View
    offsets: Ints
    cells: Cells


class Picture:
    """An incremental renderer. Call `look`, and then call `work` until it returns True.

    The image always holds the best cells so far. `layers` gives each ink's position in the painting order, and the
    cells store that position instead of the ink.
    """

    def __init__(self, lanes: Lanes, run_ns: float, layers: Ints, only: Flags | None = None) -> None:
        self._lanes, self._run_ns, self._layers, self._only = lanes, run_ns, layers, only
        self._overviews: dict[int, list[Cells]] = {}
        self._image: LaneImage | None = None
        self._last_sharp: LaneImage | None = None
        self._paint_job: Iterator[int] = iter(())
        self._overview_job: Iterator[int] | None = None
        self._is_heavy = False
        self._last_cost = 0  # the work that the last finished view took, or more if a later one has taken more
        self.sharp = True

    def look(self, view: View) -> LaneImage:
        """Return the image for a view. Later calls to `work` refine its cells in place."""
        if self._image is not None and self._image.view == view:
            return self._image
        if self._image is not None and (self._image.view.stride, self._image.view.merged) != (view.stride, view.merged):
            self._overviews, self._last_sharp = {}, None
        if self._image is None or replace(self._image.view, window_ns=view.window_ns, columns=view.columns) != view:
            self._overview_job = None
            near = range(view.rows.start - len(view.rows), view.rows.stop + len(view.rows))
            self._overviews = {row: levels for row, levels in self._overviews.items() if row in near}
        tracks = np.ones(len(view.rows), dtype=np.int64) if view.merged else self._lanes.tracks_of(view.rows)
        offsets = starts_of(tracks)
        image = self._image = LaneImage(view, offsets, np.zeros((offsets[-1], view.columns), dtype=np.uint8))
        # An overview looks the same as a fresh painting while its cells are at most 1.5 pixels wide.
        is_zoomed_in = self._run_ns / _FINEST_COLUMNS > 1.5 * (view.window_ns[1] - view.window_ns[0]) / view.columns
        known = [row for row in view.rows if row in self._overviews]
        self._copy_overviews(image, known)
        wanted = list(view.rows) if is_zoomed_in else [row for row in view.rows if row not in self._overviews]
        self._paint_job, self.sharp = self._paint(image, wanted), not wanted
        if self.sharp:
            self._last_sharp = image
        elif self._is_heavy:
            self._copy_last_sharp(image, wanted)
        return image

    def is_worth_starting(self, bars: int) -> bool:
        """Whether to paint `bars` bars before the view is first shown.

        It is not if the view has a placeholder, and the last view took more work than that. The next pan would only
        discard the part that was painted.
        """
        return not (self._is_heavy and self._last_cost > bars)

    def work(self, bars: int, ahead: bool = True) -> bool:
        """Paint about `bars` bars: first the view and then, if `ahead`, the overviews. Return True when done."""
        for done in self._paint_job:
            if (bars := bars - done) <= 0:
                return False
        if self._image is None or not self._is_heavy:
            return True
        self._overview_job = self._overview_job or self._make_overviews(self._image)
        if not ahead:
            return all(row in self._overviews for row in self._image.view.rows)
        return all((bars := bars - done) > 0 for done in self._overview_job)

    def _paint(self, image: LaneImage, rows: list[int]) -> Iterator[int]:
        view, total, cost = image.view, 0, 0
        for block, bins, done in self._blocks(image, rows, view.window_ns, view.columns):
            if bins is None:
                total += done
                self._is_heavy |= total > _MANY_BARS
            else:
                image.cells[self._strips(image, block)] = bins.cells()
            cost += done
            self._last_cost = max(self._last_cost, cost)
            yield done
        self.sharp, self._last_sharp, self._last_cost = True, image, cost

    def _make_overviews(self, image: LaneImage) -> Iterator[int]:
        rows = [row for row in image.view.rows if row not in self._overviews]
        for block, bins, done in self._blocks(image, rows, (0.0, self._run_ns), _FINEST_COLUMNS):
            if bins is not None:
                levels, top = bins.levels(_LEVELS), self._strips(image, block).start
                for row in block:
                    own = self._strips(image, range(row, row + 1))
                    self._overviews[row] = [cells[own.start - top : own.stop - top] for cells in levels]
                done += levels[0].size // 8
            yield done

    def _blocks(
        self, image: LaneImage, rows: list[int], window_ns: Window, columns: int
    ) -> Iterator[tuple[range, TimeBins | None, int]]:
        """Bin the bars of these rows in blocks of adjacent rows, yielding often.

        Each item is (block, bins, work done). `bins` is None until the block is complete.
        """
        if not rows:
            return
        view, stride = image.view, image.view.stride
        read = self._lanes.reader(window_ns, (window_ns[1] - window_ns[0]) / columns, self._only)
        max_rows = max(_BLOCK_CELLS // columns // int(np.diff(image.offsets).max()), 1)
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            for first in range(run[0], run[-1] + 1, max_rows):
                block = range(first, min(first + max_rows, run[-1] + 1))
                strips, count = self._strips(image, block), 0
                bins = TimeBins(strips.stop - strips.start, columns, window_ns, on_top=not view.merged)
                for bars in read(range(block.start * stride, min(block.stop * stride, len(self._lanes)))):
                    if view.merged:
                        strip = bars.lane // stride - block.start
                    else:
                        strip = image.offsets[bars.lane - view.rows.start] + (bars.track - strips.start)
                    bins.add(strip, self._layers[bars.ink], bars.start_ns, bars.end_ns)
                    count += len(strip)
                    yield block, None, len(strip) + _WORK_PER_CHUNK
                cells = (strips.stop - strips.start) * columns
                yield block, bins, min(count, cells) // 2 + cells // _CELLS_PER_WORK

    def _copy_overviews(self, image: LaneImage, rows: list[int]) -> None:
        if not rows:
            return
        (begin_ns, end_ns), columns = image.view.window_ns, image.view.columns
        per_column = (end_ns - begin_ns) / columns * _FINEST_COLUMNS / self._run_ns
        level = int(np.clip(np.log2(per_column), 0, _LEVELS - 1))
        count = _FINEST_COLUMNS >> level
        edges = np.linspace(begin_ns, end_ns, columns + 1) * (count / self._run_ns)
        # Find the first and last cell whose centre is in each column. If there is none, use the cell under the column.
        first = np.clip(np.minimum(edges[:-1] + 0.5, (edges[:-1] + edges[1:]) / 2), 0, count - 1).astype(np.int64)
        last = np.clip(np.append(first[1:], round(edges[-1])) - 1, first, count - 1)
        cells = np.concatenate([self._overviews[row][level][:, first[0] : last[-1] + 1] for row in rows])
        strips = np.repeat(np.isin(image.view.rows, rows), np.diff(image.offsets))
        image.cells[strips] = np.maximum(cells.take(first - first[0], axis=1), cells.take(last - first[0], axis=1))

    def _copy_last_sharp(self, image: LaneImage, rows: list[int]) -> None:
        """Stretch the last complete image over these rows, as a placeholder until they are painted."""
        if (old := self._last_sharp) is None:
            return
        (begin_ns, end_ns), (old_begin_ns, old_end_ns) = image.view.window_ns, old.view.window_ns
        middles_ns = begin_ns + (np.arange(image.view.columns) + 0.5) * ((end_ns - begin_ns) / image.view.columns)
        column = (middles_ns - old_begin_ns) * (old.view.columns / (old_end_ns - old_begin_ns))
        inside = slice(*np.searchsorted(column, [0, old.view.columns]))
        if both := range(max(rows[0], old.view.rows.start), min(rows[-1] + 1, old.view.rows.stop)):
            stretched = old.cells[self._strips(old, both)].take(column[inside].astype(np.int64), axis=1)
            image.cells[self._strips(image, both), inside] = stretched

    @staticmethod
    def _strips(image: LaneImage, rows: range) -> slice:
        first = image.view.rows.start
        return slice(int(image.offsets[rows.start - first]), int(image.offsets[rows.stop - first]))
