"""Finding the figures that a part of the window shows, and naming the design and workload in their titles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from aisim_gui.spec.core.errors import InputError, Problem, quoted
from aisim_gui.ui.figures.slide import FIGURE_THEME
from aisim_gui.ui.widgets.figure import Figure, FigureSource, Subject


@dataclass(frozen=True)
class Naming:
    """The names of the open design and workload, and the `subject` of a figure that does not state its own."""

    design: str
    workload: str
    subject: Subject

    def title_of(self, figure: Figure) -> str:
        subject = figure.subject or self.subject
        names = {"run": (self.workload, self.design), "design": (self.design,), "other": ()}[subject]
        return ": ".join(filter(None, (figure.title, " on ".join(filter(None, names)))))


@dataclass(frozen=True)
class Offer:
    """A figure that can be exported. `name` is its title without the design and the workload."""

    name: str
    widget: QWidget
    figure: Figure


def offers_in(part: QWidget, naming: Naming) -> list[Offer]:
    """List the figures of a widget and of the visible widgets inside it, from left to right and then downwards."""
    sources = [each for each in (part, *part.findChildren(QWidget)) if hasattr(each, "figure") and each.isVisible()]
    sources = [each for each in sources if not getattr(each, "is_accessory", False)]
    sources.sort(key=lambda each: (each.mapTo(part, QPoint()).x(), each.mapTo(part, QPoint()).y()))
    return [
        Offer(figure.title, source, replace(figure, title=naming.title_of(figure)))
        for source in sources
        if isinstance(source, FigureSource) and (figure := source.figure(FIGURE_THEME))
    ]


def offer_named(offers: Sequence[Offer], name: str) -> Offer:
    """Choose a figure by its number, from 1, or by part of its name. Raises InputError."""
    wanted = name.strip().casefold()
    matches = [offer for number, offer in enumerate(offers, start=1) if wanted in (str(number), offer.name.casefold())]
    if not matches and not wanted.isdigit():
        matches = [offer for offer in offers if wanted in offer.name.casefold()]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(f"{number} ({offer.name})" for number, offer in enumerate(offers, start=1))
    cause = f"{'several charts match' if matches else 'no chart matches'} {quoted(name)}; choose from {listed}"
    raise InputError(Problem("", 0, "", cause))
