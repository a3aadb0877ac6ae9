"""Selecting on the canvas: what a click selects, and the commands that extend the selection or start from it."""

from collections.abc import Iterator

import numpy as np

from aisim_gui.design.editable_parameters import names_like
from aisim_gui.fabric.layout.hierarchy import ROOT
from aisim_gui.study.selection import Selection
from aisim_gui.ui.canvas.hits import Hit
from aisim_gui.ui.canvas.scene import Scene
from aisim_gui.ui.canvas.tools.editing import CanvasEditing
from aisim_gui.ui.canvas.viewport import Viewport
from aisim_gui.ui.widgets.commands import Command
from aisim_gui.viewmodel.canvas.tools import Tools
from aisim_gui.viewmodel.route_preview import RoutePreview


class CanvasSelecting:
    def __init__(
        self, view: Viewport, tools: Tools, editing: CanvasEditing, selection: Selection, route_preview: RoutePreview
    ) -> None:
        self._view, self._tools, self._editing = view, tools, editing
        self._selection, self._route_preview = selection, route_preview

    @property
    def is_focus_selected(self) -> bool:
        """Whether the selection is the group that was drilled into, as it is after a double-click."""
        return list(self._editing.selected_blocks) == [self._view.focus]

    def commands(self) -> Iterator[Command]:
        editing, selection = self._editing, self._selection

        def has_one_block() -> bool:
            return not selection.parts and len(editing.selected_blocks) == 1

        yield Command("link-from-here", "Link from here", "", self._link_from_selection, has_one_block)
        yield Command("inject-from-here", "Inject from here", "", self._inject_from_selection, has_one_block)
        yield Command("duplicate-parts", "Duplicate", "Ctrl+D", editing.duplicate, lambda: len(editing.selected_blocks))
        yield Command("select-all", "Select all parts", "", self.select_all, lambda: self._view.plan is not None)
        yield Command("select-alike", "Select all like it", "", self._select_alike, lambda: selection.place is not None)

    def click(self, hit: Hit, extends: bool) -> None:
        if (plan := self._view.plan) is None:
            return
        chip, tool, end = plan.chip, self._tools.tool, hit.block if hit.solid else None
        if tool == "link" and end:
            self._editing.start_link(end)
        elif tool == "select" and extends:
            names, own = self._selection.part_names(chip), self._selected_name(plan, hit)
            kept = [name for name in names if name != own]
            self._selection.select_parts(chip, kept if own else [*names, *hit.names(plan)[:1]])
        else:
            if tool == "inject" and end:
                self._route_preview.pick(chip.stand_in(end, as_target=self._route_preview.seeking))
            else:
                self._route_preview.set_ends()
            self._select(plan, hit)

    def right_click(self, plan: Scene, hit: Hit) -> None:
        """Select what was hit, unless it is in the selection already."""
        around = plan.floorplan.ancestry(hit.block or ROOT) if self._selection.parts else [hit.block or ROOT]
        if self._selected_name(plan, hit) is None and not np.isin(around, self._editing.selected_blocks).any():
            self._select(plan, hit)

    def select_all(self) -> None:
        if (plan := self._view.plan) is not None:
            blocks = plan.floorplan.children(self._view.focus)
            self._selection.select_parts(plan.chip, (plan.floorplan.names[each] for each in blocks))

    def _select(self, plan: Scene, hit: Hit) -> None:
        self._selection.select(**({"place": hit.hop} if hit.block is None else plan.chip.subject_of(hit.block)))

    def _selected_name(self, plan: Scene, hit: Hit) -> str | None:
        selected = self._selection.part_names(plan.chip)
        return next((name for name in hit.names(plan) if name in selected), None)

    def _select_alike(self) -> None:
        if (plan := self._view.plan) is not None and (place := self._selection.place) is not None:
            self._selection.select_parts(plan.chip, names_like(plan.chip, place))

    def _link_from_selection(self) -> None:
        self._tools.choose("link")
        if self._tools.tool == "link":
            self._editing.start_link(int(self._editing.selected_blocks[0]))

    def _inject_from_selection(self) -> None:
        assert self._view.plan is not None
        self._tools.choose("inject")
        source = self._view.plan.chip.stand_in(int(self._editing.selected_blocks[0]), as_target=False)
        self._route_preview.set_ends(source)
