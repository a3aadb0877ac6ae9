"""The light and dark themes: every colour that the window uses, and its meaning.

Phases and sources take their hues from Okabe and Ito's palette for colour-blind viewers. Load runs from blue to orange
and also changes in lightness, so it can be read without colour.
"""

from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QColor

from aisim_gui.analysis.indexes.segments import Phase


@dataclass(frozen=True)
class Theme:
    name: str
    window: str  # behind the panels
    panel: str  # panels and plots
    raised: str  # fields, buttons, tooltips
    canvas: str
    border: str
    grid: str
    text: str
    muted: str
    accent: str  # selection, everywhere
    on_accent: str
    route: str  # a highlighted route; it differs from every load colour
    error: str
    ghost: str  # a formula time, drawn beside the actual time
    measured: str  # a time measured on hardware, always drawn as a diamond
    simulated: str  # a simulated span that has no single phase, such as a barrier's
    groups: tuple[str, ...]  # the backgrounds of groups, by nesting depth
    idle_link: str
    load_ramp: tuple[str, ...]
    change_ramp: tuple[str, ...]  # from better, through no change, to worse
    series_ramp: tuple[str, ...]
    phases: dict[Phase, str]
    sources: dict[str, str]  # by the source of an operator's cost
    families: dict[str, str]  # by the `family` of a node's kind, in spec/topology/kinds.py
    pcie_tile: str  # tells a PCIe tile from the Ethernet tiles of the same family
    type_scale: float = 1.0  # multiplies font sizes

    def load_colour(self, share: float) -> QColor:
        return ramp_colour(self.load_ramp, share)

    def type_px(self, pixels: int) -> int:
        return round(pixels * self.type_scale)


PRESENTING_SCALE = 1.3


DARK = Theme(
    name="dark",
    window="#0d1117",
    panel="#151b23",
    raised="#1f2733",
    canvas="#0d1117",
    border="#2c3644",
    grid="#222b37",
    text="#e3e9f0",
    muted="#8f9cad",
    accent="#8fb8ff",
    on_accent="#0b1526",
    route="#ffffff",
    error="#ff8f85",
    ghost="#77849a",
    measured="#f5e45c",
    simulated="#8f7ff0",
    groups=("#141b25", "#1b2431", "#243041", "#2c3a4e"),
    idle_link="#435064",
    load_ramp=("#3f7cc4", "#56b4e9", "#f0e442", "#ffa033", "#ff5d3b"),
    change_ramp=("#56b4e9", "#5b687c", "#ffa033"),
    series_ramp=("#8f7ff0", "#56b4e9", "#1fb58a", "#f0e442"),
    phases={
        Phase.WIRE: "#b9c4d2",
        Phase.OVERHEAD: "#cc79a7",
        Phase.DRAIN: "#4aa3df",
        Phase.COMPUTE: "#1fb58a",
        Phase.WAITING: "#f0932b",
    },
    sources={
        "silicon": "#1fb58a",
        "empirical": "#e6b422",
        "sol": "#56b4e9",
        "estimated": "#e2703a",
        "mixed": "#cc79a7",
    },
    families={
        "compute": "#3f9c82",
        "memory": "#8a76c9",
        "network": "#7d8ea8",
        "DMA and I/O": "#4a8fbd",
        "control": "#a8895c",
    },
    pcie_tile="#c06f8e",
)

LIGHT = Theme(
    name="light",
    window="#eef1f5",
    panel="#ffffff",
    raised="#f5f7fa",
    canvas="#f7f9fb",
    border="#d3dae3",
    grid="#e9edf2",
    text="#18212d",
    muted="#5b6878",
    accent="#1d5fd1",
    on_accent="#ffffff",
    route="#101828",
    error="#b3261e",
    ghost="#9aa6b6",
    measured="#6e5200",
    simulated="#7f68ea",
    groups=("#eaeef4", "#ffffff", "#edf1f6", "#ffffff"),
    idle_link="#b3bdcb",
    load_ramp=("#86b6e2", "#3585cc", "#9460c0", "#e5701a", "#c21f0c"),
    change_ramp=("#1f77c4", "#c5ccd6", "#d55e00"),
    series_ramp=("#5b3fd0", "#2386c8", "#009e73", "#c29300"),
    phases={
        Phase.WIRE: "#566275",
        Phase.OVERHEAD: "#c4679c",
        Phase.DRAIN: "#2386c8",
        Phase.COMPUTE: "#009e73",
        Phase.WAITING: "#e8890c",
    },
    sources={
        "silicon": "#009e73",
        "empirical": "#d9a400",
        "sol": "#3d9fdb",
        "estimated": "#d55e00",
        "mixed": "#c4679c",
    },
    families={
        "compute": "#2f9678",
        "memory": "#7d66c4",
        "network": "#66788f",
        "DMA and I/O": "#3585bb",
        "control": "#b08a4a",
    },
    pcie_tile="#c2577f",
)

THEMES = {theme.name: theme for theme in (DARK, LIGHT)}


def ramp_colour(ramp: tuple[str, ...], share: float) -> QColor:
    """Interpolate a colour along a ramp. `share` is 0 at the ramp's first colour and 1 at its last."""
    stops, positions = np.array([QColor(stop).getRgb() for stop in ramp]), np.linspace(0, 1, len(ramp))
    return QColor(*(round(np.interp(share, positions, stops[:, channel])) for channel in range(3)))


def blended(colour: str | QColor, over: str | QColor, strength: float) -> QColor:
    """Return an opaque mix of two colours. `strength` is 0 for `over` alone and 1 for `colour` alone."""
    top, under = QColor(colour), QColor(over)
    pairs = (top.red(), under.red()), (top.green(), under.green()), (top.blue(), under.blue())
    return QColor(*(round(a * strength + b * (1 - strength)) for a, b in pairs))


def translucent(colour: str | QColor, opacity: float) -> QColor:
    faded = QColor(colour)
    faded.setAlphaF(opacity)
    return faded
