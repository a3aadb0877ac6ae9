"""What a file leaves unsaid: the value that an importer takes for it, unless the user gives another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion
from aisim_gui.spec.core.units import Quantity, counted, split_quantity

ValueT = TypeVar("ValueT")
ChoiceT = TypeVar("ChoiceT", bound=str)


@dataclass(frozen=True, slots=True)
class Assumption:
    """`value` is text with its unit, as a correction would give it."""

    name: str
    value: str
    reason: str
    corrected: bool = False


@dataclass(frozen=True, slots=True)
class Figure:
    """A number in its key's unit, and where it came from: the file's own words, or `assumed: NAME`."""

    value: float
    origin: str
    line: int = 0  # 0 for the line of the node or link that has it

    def times(self, factor: float) -> "Figure":
        # Twelve digits keep 18 × 20.6 at 370.8.
        return Figure(float(f"{self.value * factor:.12g}"), self.origin, self.line)


def assumed(name: str) -> str:
    return f"assumed: {name}"


class Assumptions:
    """Hands out assumed values, and keeps the list of them, and of the notes on what is left out.

    What an importer asks for should follow from the file alone, so that one correction never voids another.
    """

    def __init__(self, file: str, corrections: Mapping[str, str]) -> None:
        self.notes: list[str] = []
        self._file = file
        self._corrections = {name.strip(): str(value).strip() for name, value in corrections.items()}
        self._made: dict[str, Assumption] = {}

    def bandwidth_gbs(self, name: str, default: str, reason: str) -> Figure:
        return self.figure(name, default, reason, Quantity("GB/s", positive=True))

    def time_ns(self, name: str, default: str, reason: str) -> Figure:
        return self.figure(name, default, reason, Quantity("ns"))

    def figure(self, name: str, default: str, reason: str, quantity: Quantity) -> Figure:
        def with_unit(text: str) -> tuple[float, str]:
            return quantity(text), text if split_quantity(text)[1] else f"{text} {quantity.unit}".rstrip()

        return Figure(self.value(name, default, reason, with_unit), assumed(name))

    def choice(self, name: str, default: ChoiceT, reason: str, options: Sequence[ChoiceT]) -> ChoiceT:
        def chosen(text: str) -> tuple[ChoiceT, str]:
            for option in options:
                if option == text:
                    return option, text
            raise ValueError(f"unknown value {quoted(text)}" + suggestion(text, options))

        return self.value(name, default, reason, chosen)

    def value(self, name: str, default: str, reason: str, read: Callable[[str], tuple[ValueT, str]]) -> ValueT:
        """`read` gives a text's value and how to show it, or raises ValueError with the cause."""
        try:
            value, shown = read(self._corrections.get(name, default))
        except ValueError as error:
            raise self.error(name, str(error)) from None
        self._made.setdefault(name, Assumption(name, shown, reason, name in self._corrections))
        return value

    def note_left_out(self, lines: Sequence[int], noun: str, why: str) -> None:
        """Add one note for all the things of a kind, if there are any. `lines` has the line of each."""
        if lines:
            place = f"line {lines[0]}" if len(lines) == 1 else f"the first on line {lines[0]}"
            self.notes.append(f"left out {counted(len(lines), noun)} {why} ({place})")

    def error(self, name: str, cause: str) -> InputError:
        return InputError(Problem(self._file, 0, f"assumption {name}", cause))

    def listed(self) -> tuple[Assumption, ...]:
        """All that were made. Raises InputError for corrections of any other."""
        problems = [
            problem
            for name in self._corrections
            if name not in self._made
            for problem in self.error(name, "is not made for this file" + suggestion(name, self._made)).problems
        ]
        if problems:
            raise InputError(*problems)
        return tuple(self._made.values())
