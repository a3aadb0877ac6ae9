"""The settings of a new chip: one table, which gives the dialog's fields, the flags and the file's `params`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.units import Quantity, split_quantity

MAX_TILES = 4096
AUTOMATIC = "auto"

Section = Literal["Tiles", "Memory", "Network"]
Settings = Mapping[str, str]  # by name, as `Setting.checked` returns them


@dataclass(frozen=True)
class Setting:
    """One setting. With a `unit`, it becomes a named parameter of the file. Otherwise it shapes the file."""

    name: str
    label: str
    section: Section
    default: str
    meaning: str
    unit: str = ""  # of a bare number
    least: float = 0
    most: float = 1e6
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def checked(self, value: object) -> str:
        """Return the value as a file would write it, with its unit. Raises ValueError."""
        word = str(value).strip().lower()
        if self.default == AUTOMATIC and word in ("", AUTOMATIC):
            return AUTOMATIC
        if self.choices:
            if word not in self.choices:
                raise ValueError(f"unknown value {quoted(value)}" + suggestion(word, self.choices))
            return word
        amount = Quantity(self.unit, signed=True, whole=not self.unit, largest=float("inf"))(value)
        if not self.least <= amount <= self.most:
            limits = f"{self.least:,g} to {self.most:,.0f} {self.unit}".strip()
            raise ValueError(f"must be from {limits}, found {quoted(value)}")
        if not self.unit:
            return str(amount)
        number, unit = split_quantity(value)
        return f"{number.normalize():zf} {unit or self.unit}"


def _bandwidth(name: str, label: str, section: Section, default_gbs: int, meaning: str) -> Setting:
    return Setting(name, label, section, f"{default_gbs} GB/s", meaning, "GB/s", least=0.001)


COMMON = (
    Setting("tiles", "Tiles", "Tiles", "16", "The number of tiles", least=2, most=MAX_TILES),
    Setting("pitch", "Pitch", "Tiles", "3 mm", "The distance between neighbouring tiles, which sets each link's length",
            "mm", least=0.01, most=10_000),
    Setting("tile_flops", "Compute", "Tiles", "8 TFLOPS", "Each tile's rate in bfloat16", "TFLOPS", least=0.001),
    Setting("sram_capacity", "SRAM", "Tiles", "2 MiB", "Each tile's SRAM", "MiB", least=0.001),
    _bandwidth("port_bw", "Port bandwidth", "Tiles", 256, "From a tile's DMA engine or SRAM to its router"),
    Setting("hbm_stacks", "HBM stacks", "Memory", "4", "The number of HBM stacks, at the chip's edges", most=64),
    _bandwidth("hbm_bw", "Bandwidth", "Memory", 256, "The bandwidth of each stack, and of its link"),
    Setting("hbm_latency", "Latency", "Memory", "60 ns", "The time of an access to a stack", "ns"),
    Setting("hbm_capacity", "Capacity", "Memory", "16 GiB", "The size of each stack", "GiB", 0.001, 4096),
    _bandwidth("link_bw", "Link bandwidth", "Network", 128, "Each direction of a link of the network"),
    Setting("router_overhead", "Router overhead", "Network", "1 ns", "The time through a tile's router", "ns"),
    Setting("wire_delay", "Wire delay", "Network", "0.1 ns/mm", "The delay of each millimetre of a link", "ns/mm"),
)  # fmt: skip

_OWN = (
    Setting("columns", "Columns", "Network", AUTOMATIC, "The tiles in a row; auto makes the squarest grid",
            least=1, most=MAX_TILES),
    Setting("wiring", "Wiring", "Network", "folded", "A folded torus interleaves its tiles, so that no link is long. "
            "A wrapped one joins opposite edges", choices=("folded", "wrapped")),
    Setting("switch_overhead", "Switch overhead", "Network", "2 ns", "The time through a switch", "ns"),
    Setting("radix", "Radix", "Network", AUTOMATIC, "A switch's ports, not counting those to HBM", least=2, most=256),
    Setting("oversubscription", "Oversubscription", "Network", "1", "A leaf switch's tiles for each of its uplinks",
            least=1, most=64),
    Setting("groups", "Groups", "Network", AUTOMATIC, "The number of groups", least=2, most=64),
    _bandwidth("global_bw", "Global bandwidth", "Network", 128, "Each direction of a link between groups"),
    Setting("dies", "Dies", "Network", AUTOMATIC, "The number of dies; auto prefers four", least=2, most=64),
    _bandwidth("d2d_bw", "Die-to-die bandwidth", "Network", 64, "Each direction of a link between dies"),
    Setting("d2d_latency", "Die-to-die latency", "Network", "4 ns", "The extra time of a link between dies", "ns"),
)  # fmt: skip

SETTINGS = {setting.name: setting for setting in (*COMMON, *_OWN)}


def count_of(settings: Settings, name: str) -> int | None:
    """Return a whole-number setting, or None if it is automatic."""
    return None if settings[name] == AUTOMATIC else int(settings[name])
