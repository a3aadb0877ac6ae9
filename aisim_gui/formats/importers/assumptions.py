"""The values that an importer assumes where a file gives none, and the user's corrections of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.units import Quantity, counted, split_quantity

ValueT = TypeVar("ValueT")
ChoiceT = TypeVar("ChoiceT", bound=str)


@dataclass(frozen=True, slots=True)
class Assumption:
    """One assumed value, as the user sees it. `value` is text with its unit, as `--assume` accepts it."""

    name: str
    value: str
    reason: str
    corrected: bool = False


@dataclass(frozen=True, slots=True)
class SourcedValue:
    """A number in its key's unit, with its origin. The origin is the text in the file, or `assumed: NAME`."""

    value: float
    origin: str
    line: int = 0  # 0 means the line of the node or link

    def times(self, factor: float) -> "SourcedValue":
        # Rounding to twelve digits makes 18 × 20.6 exactly 370.8.
        return SourcedValue(float(f"{self.value * factor:.12g}"), self.origin, self.line)


def assumed(name: str) -> str:
    return f"assumed: {name}"


class Assumptions:
    """Gives an importer each assumed value, or the user's correction of it, and records the values given.

    The names that an importer asks for should depend only on the file. Otherwise one correction could remove an
    assumption that another correction names. `notes` tells the user which parts of the file were left out.
    """

    def __init__(self, file: str, corrections: Mapping[str, str]) -> None:
        self.notes: list[str] = []
        self._file = file
        self._corrections = {name.strip(): str(value).strip() for name, value in corrections.items()}
        self._made: dict[str, Assumption] = {}

    def bandwidth_gbs(self, name: str, default: str, reason: str) -> SourcedValue:
        return self.quantity(name, default, reason, Quantity("GB/s", positive=True))

    def time_ns(self, name: str, default: str, reason: str) -> SourcedValue:
        return self.quantity(name, default, reason, Quantity("ns"))

    def quantity(self, name: str, default: str, reason: str, quantity: Quantity) -> SourcedValue:
        def with_unit(text: str) -> tuple[float, str]:
            return quantity(text), text if split_quantity(text)[1] else f"{text} {quantity.unit}".rstrip()

        return SourcedValue(self.value(name, default, reason, with_unit), assumed(name))

    def choice(self, name: str, default: ChoiceT, reason: str, options: Sequence[ChoiceT]) -> ChoiceT:
        def chosen(text: str) -> tuple[ChoiceT, str]:
            for option in options:
                if option == text:
                    return option, text
            raise ValueError(f"unknown value {quoted(text)}" + suggestion(text, options))

        return self.value(name, default, reason, chosen)

    def value(self, name: str, default: str, reason: str, read: Callable[[str], tuple[ValueT, str]]) -> ValueT:
        """Assume a value of any type. `read` turns text into (value, text to show), or raises ValueError."""
        try:
            value, shown = read(self._corrections.get(name, default))
        except ValueError as error:
            raise self.error(name, str(error)) from None
        self._made.setdefault(name, Assumption(name, shown, reason, name in self._corrections))
        return value

    def note_left_out(self, lines: Sequence[int], noun: str, why: str) -> None:
        """Add one note that counts the skipped items of a kind, if there are any. `lines` has each item's line."""
        if lines:
            place = f"line {lines[0]}" if len(lines) == 1 else f"the first on line {lines[0]}"
            self.notes.append(f"left out {counted(len(lines), noun)} {why} ({place})")

    def error(self, name: str, cause: str) -> InputError:
        return InputError(Problem(self._file, 0, f"assumption {name}", cause))

    def listed(self) -> tuple[Assumption, ...]:
        """Return the assumptions made. Raises InputError if a correction names an assumption that was not made."""
        problems = [
            problem
            for name in self._corrections
            if name not in self._made
            for problem in self.error(name, "is not made for this file" + suggestion(name, self._made)).problems
        ]
        if problems:
            raise InputError(*problems)
        return tuple(self._made.values())
