"""The picture of a mapping: the result's tiles coloured by wave, and the PEs that the last wave keeps busy."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from aisim_gui.engine.kernel_trace import TiledKernel
from aisim_gui.spec.core.columns import Floats, Ints
from aisim_gui.spec.core.units import counted
from aisim_gui.ui.charts.axes import Axis
from aisim_gui.ui.charts.plot import Plot
from aisim_gui.ui.charts.primitives import Colour, Frame
from aisim_gui.ui.panels.roofline.roof_text import with_earlier
from aisim_gui.ui.widgets.basic import tooltip
from aisim_gui.ui.widgets.figure import FigureData
from aisim_gui.ui.widgets.theme import Theme, blended, ramp_colour

_MAX_CELLS = 128  # along each side; a larger grid is sampled
_SHADES = 16
_GAP_PX, _MIN_PARTED_PX, _MAX_PE_PX = 12, 3, 22
_TILES_SHARE = 0.62


class TilePlot(Plot):
    kernel: TiledKernel

    def __init__(self, theme: Theme, select: Callable[[Iterable[str]], None]) -> None:
        super().__init__(theme, _Blank("bottom"), _Blank("left", width_px=6))
        self.bottom.set_thickness(4)
        self.grid.setContentsMargins(0, 2, 0, 0)
        self._select = select

    def set_kernel(self, kernel: TiledKernel, selected: Sequence[str]) -> None:
        """Show a kernel. A PE is marked if it is selected, or lies in a selected group, or holds a selected node."""
        self.kernel, grid, names = kernel, kernel.grid, set(selected)
        rows, columns = (
            np.arange(shown) * count // shown
            for count in (grid.rows, grid.columns * grid.parts)
            for shown in [min(count, _MAX_CELLS)]
        )
        self._tiles: Ints = grid.tile_at(rows[:, None], columns[None, :])
        self._is_busy = np.array(kernel.tiles_by_pe) == kernel.waves
        self._waves, turns = np.divmod(self._tiles, len(kernel.pes))
        last_pes = np.flatnonzero(self._is_busy)
        self._pes: Ints = np.where(self._waves == kernel.waves - 1, last_pes[turns % len(last_pes)], turns)
        owners = names | ({name.rpartition(".")[0] for name in names} & set(kernel.pes))
        self._is_selected = np.array([not owners.isdisjoint(_groups_of(pe)) for pe in kernel.pes])
        self.set_message("")

    def remark(self, before: TiledKernel | None) -> str:
        tile = with_earlier(self.kernel.tile, before.tile if before else None)
        return f"{self.kernel.tiles:,}, each {tile}"

    def draw(self, frame: Frame) -> None:
        if self.message:
            return
        kernel, theme, line_px = self.kernel, self.theme, self.theme.type_px(14)
        tiles_area, pes_area, _ = self._areas()
        exists = self._tiles < kernel.tiles
        edges = _cell_edges(tiles_area, *self._tiles.shape)
        # Neighbouring waves differ in lightness, so that each stands out however many there are.
        shades = self._waves * (_SHADES - 1) // max(kernel.waves - 1, 1) * 2 + (kernel.waves - 1 - self._waves) % 2
        is_marked = self._is_selected[self._pes] & exists
        strength = 0.35 if is_marked.any() and not is_marked[exists].all() else 1
        for shade in np.unique(shades[exists]).tolist():
            colour = ramp_colour(theme.series_ramp, shade // 2 / (_SHADES - 1))
            for own, share in ((is_marked, 1), (~is_marked, strength)):
                ink = blended(colour, theme.panel, share * (0.68 if shade % 2 else 1))
                _fill(frame, edges[:, exists & own & (shades == shade)], ink)
        pe_edges = self._pe_edges()
        _fill(frame, pe_edges[:, self._is_busy], self._last_colour(theme))
        _fill(frame, pe_edges[:, ~self._is_busy], theme.border)
        _fill(frame, pe_edges[:, self._is_selected], theme.accent)
        below = tiles_area.bottom() + line_px / 2 + 2
        frame.text(tiles_area.left() - 2, below, counted(kernel.waves, "wave"), theme.text)
        frame.text(tiles_area.left() - 2, below + line_px, kernel.grid.axes, theme.muted)
        frame.text(pes_area.left() - 2, below, f"{self._is_busy.sum():,} of {len(kernel.pes):,} PEs", theme.text)
        frame.text(pes_area.left() - 2, below + line_px, "in the last wave", theme.muted)

    def _areas(self) -> tuple[QRectF, QRectF, int]:
        """Return the areas of the tiles and of the PEs, and the number of PEs in a row."""
        width, height = self.x_scale.length_px, max(self.y_scale.length_px - 2 * self.theme.type_px(14) - 4, 1)
        tiles = QRectF(0, 0, round(width * _TILES_SHARE), height)
        room_px, count = max(width - tiles.right() - _GAP_PX, 1), len(self.kernel.pes)
        side_px = min(math.sqrt(room_px * height / count), _MAX_PE_PX)
        columns = min(math.ceil(room_px / side_px), count)
        rows = math.ceil(count / columns)
        side_px = min(room_px / columns, height / rows, _MAX_PE_PX)
        side_px = math.floor(side_px) if side_px >= _MIN_PARTED_PX else side_px
        return (
            tiles,
            QRectF(tiles.right() + _GAP_PX, height - rows * side_px, columns * side_px, rows * side_px),
            columns,
        )

    def _pe_edges(self) -> Floats:
        (_, area, columns), count = self._areas(), len(self.kernel.pes)
        return _cell_edges(area, math.ceil(count / columns), columns).reshape(4, -1)[:, :count]

    def _at(self, point: QPointF) -> tuple[int | None, int | None]:
        """Return the PE at a point and, if the point is on a tile, that tile."""
        tiles_area, pes_area, columns = self._areas()
        if tiles_area.contains(point):
            cell = _cell_at(tiles_area, point, *self._tiles.shape)
            if self._tiles[cell] < self.kernel.tiles:
                return int(self._pes[cell]), int(self._tiles[cell])
        elif pes_area.contains(point):
            row, column = _cell_at(pes_area, point, math.ceil(len(self.kernel.pes) / columns), columns)
            if (pe := row * columns + column) < len(self.kernel.pes):
                return pe, None
        return None, None

    def tip_at(self, point: QPointF) -> str:
        (pe, tile), kernel = self._at(point), self.kernel
        if pe is None:
            return ""
        if tile is None:
            state = f"{'Busy' if self._is_busy[pe] else 'Idle'} in the last wave"
            return tooltip(kernel.pes[pe], f"Runs {counted(kernel.tiles_by_pe[pe], 'tile')}", state, "Click to select")
        wave = f"In wave {tile // len(kernel.pes) + 1:,} of {kernel.waves:,}, on {kernel.pes[pe]}"
        return tooltip(f"Tile {tile + 1:,}: {kernel.tile}", wave, "Click to select its PE")

    def click(self, point: QPointF) -> None:
        if (pe := self._at(point)[0]) is not None:
            self._select([self.kernel.pes[pe]])

    def figure_heading(self) -> tuple[str, str]:
        return f"Tiles of {self.kernel.name}", f"{counted(self.kernel.tiles, 'tile')} of {self.kernel.tile}"

    def figure_legend(self, theme: Theme) -> list[tuple[str, str]]:
        first = [("first wave", theme.series_ramp[0])] * (self.kernel.waves > 1)
        return [*first, ("last wave, and its PEs", self._last_colour(theme)), ("idle PE", theme.border)]

    def _last_colour(self, theme: Theme) -> str:
        return theme.series_ramp[-1 if self.kernel.waves > 1 else 0]

    def figure_data(self) -> FigureData:
        rows = zip(self.kernel.pes, self.kernel.tiles_by_pe, self._is_busy.tolist(), strict=True)
        return ("pe", "tile_count", "is_busy_in_last_wave"), rows


class _Blank(Axis):
    def paint(self, painter: QPainter, *_: object) -> None:
        """Draw no ticks, since the picture has no scale."""


def _fill(frame: Frame, edges: Floats, colour: Colour) -> None:
    left, top, right, bottom = edges
    frame.fill(left, top, right, bottom, colour)


def _groups_of(name: str) -> list[str]:
    """List a dotted name, and the groups that it lies in."""
    steps = name.split(".")
    return [".".join(steps[:count]) for count in range(1, len(steps) + 1)]


def _cell_edges(area: QRectF, rows: int, columns: int) -> Floats:
    """Return the left, top, right and bottom of each cell of a grid. Large cells are parted by a pixel."""
    x, y = np.linspace(area.left(), area.right(), columns + 1), np.linspace(area.top(), area.bottom(), rows + 1)
    gap_x, gap_y = (edges[1] - edges[0] >= _MIN_PARTED_PX - 1e-6 for edges in (x, y))
    return np.array([*np.meshgrid(x[:-1], y[:-1]), *np.meshgrid(x[1:] - gap_x, y[1:] - gap_y)])


def _cell_at(area: QRectF, point: QPointF, rows: int, columns: int) -> tuple[int, int]:
    row, column = (point.y() - area.top()) / area.height() * rows, (point.x() - area.left()) / area.width() * columns
    return min(int(row), rows - 1), min(int(column), columns - 1)
