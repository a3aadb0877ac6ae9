"""The names of synthetic traffic patterns, and the weights that may follow `hotspot`."""

from typing import NamedTuple

from aisim_gui.spec.core.errors import quoted, suggestion
from aisim_gui.spec.core.units import Quantity

PATTERNS = {
    "uniform": "Each sender sends to a random sender.",
    "memory": "Each sender sends to a random memory.",
    "hotspot": "Half of all packets go to the first sender, and the rest are uniform.",
    "transpose": "In a square, (x, y) sends to (y, x).",
    "bitcomp": "Each bit of the sender's number is inverted.",
    "bitrev": "The bits of the sender's number are reversed.",
    "shuffle": "The bits of the sender's number are rotated left.",
    "tornado": "Each coordinate moves just under half way round.",
    "neighbor": "Each coordinate moves on by one.",
    "diagonal": "A third of the packets go to the next sender, and the rest to the sender itself.",
    "asymmetric": "Senders n and n + N/2 send to either of the two.",
}
_ALIASES = {"neighbour": "neighbor", "hot_spot": "hotspot"}
_WEIGHT = Quantity(largest=1e12)


class Pattern(NamedTuple):
    """`weights` pairs a node's id or a glob with its weight as a target. The first match counts."""

    name: str
    weights: tuple[tuple[str, float], ...] = ()

    def __str__(self) -> str:
        listed = ",".join(f"{target}={weight:.12g}" for target, weight in self.weights)
        return f"{self.name}:{listed}" if listed else self.name


def pattern_name(text: str) -> str:
    name = text.partition(":")[0].strip().lower().replace("-", "_")
    return _ALIASES.get(name, name)


def parse_pattern(text: object) -> Pattern:
    """Read a pattern such as `tornado` or `hotspot:hbm0=5,hbm*=1`. Raises ValueError."""
    if not isinstance(text, str) or (name := pattern_name(text)) not in PATTERNS:
        raise ValueError(f"unknown traffic {quoted(text)}" + suggestion(str(text), PATTERNS))
    items = [item.strip() for item in text.partition(":")[2].split(",") if item.strip()]
    if items and name != "hotspot":
        raise ValueError(f"only hotspot takes a list of nodes; write just {name}")
    split = (item.rpartition("=")[::2] if "=" in item else (item, "1") for item in items)
    return Pattern(name, tuple((target.strip(), float(_WEIGHT(weight.strip()))) for target, weight in split))
