"""The canvas's active tool, and the part that is about to be placed."""

from typing import Literal, NamedTuple

from aisim_gui.events import Event

Tool = Literal["select", "link", "inject"]


class ToolSpec(NamedTuple):
    title: str
    key: str
    purpose: str


TOOLS: dict[Tool, ToolSpec] = {
    "select": ToolSpec("Select", "V", "Select, move, copy and delete parts."),
    "link": ToolSpec("Link", "K", "Draw a link between two nodes."),
    "inject": ToolSpec("Inject", "I", "Add a transaction, by picking its source and its target."),
}


class Part(NamedTuple):
    """An item of the palette: a node kind, or one of the file's templates."""

    name: str
    is_template: bool = False


class Tools:
    """Holds the active `tool`, and the `part` that the next click places.

    While the canvas is not `editable`, choosing Link or a part fires `editing_wanted`. A listener may then make it
    editable. `hint` says what to do next, and has its own event.
    """

    def __init__(self) -> None:
        self.tool: Tool = "select"
        self.part: Part | None = None
        self.editable = True
        self.hint = ""
        self.changed, self.hint_changed, self.editing_wanted = Event(), Event(), Event()

    def choose(self, tool: Tool, part: Part | None = None) -> None:
        if (tool == "link" or part) and not self.editable:
            self.editing_wanted.announce()
            if not self.editable:
                return
        if (tool, part) != (self.tool, self.part):
            self.tool, self.part = tool, part
            self.changed.announce()

    def set_editable(self, editable: bool) -> None:
        if editable != self.editable:
            self.editable, self.part = editable, None
            self.tool = "select" if self.tool == "link" else self.tool
            self.changed.announce()

    def set_hint(self, hint: str) -> None:
        if hint != self.hint:
            self.hint = hint
            self.hint_changed.announce()
