"""The keys that describe a chip's routers to the packet engine, with their defaults filled in."""

from dataclasses import dataclass

from aisim_gui.design.chip import Chip
from aisim_gui.engine.router_trace import RouterTrace, RouterValues
from aisim_gui.spec.core.units import counted, format_bytes, significant

# key -> its label, and its meaning
ROUTER_KEYS = {
    "clock_ghz": ("Clock", "The routers' clock. Every delay is rounded to its cycles."),
    "flit_bytes": ("Flit size", "By default, what the commonest link between routers carries in a cycle."),
    "packet_bytes": ("Packet size", "Each payload is cut into packets of this size. The default is 4 flits."),
    "vcs": ("VCs", "The virtual channels at each input. Rings and tori need 2 to be free of deadlock."),
    "buffer_flits": ("Buffer depth", "The flits that each VC holds. The default keeps a link busy, and is at least 8."),
}


@dataclass(frozen=True)
class RouterParameter:
    """One of `ROUTER_KEYS`. `number` is in the key's unit, and is the largest if the ports differ."""

    key: str
    number: float
    text: str
    origin: str

    @property
    def label(self) -> str:
        return ROUTER_KEYS[self.key][0]

    @property
    def target(self) -> str:
        return f"system:{self.key}"


def router_values(chip: Chip, routers: RouterTrace | None = None) -> RouterValues:
    """Take the values from a run if there is one. A run that deadlocks has none, and they are needed to mend it."""
    if routers:
        return routers
    from aisim_gui.engine.packets.wiring import wiring_of  # the window starts without the engine

    return wiring_of(chip.fabric, checks_delays=False).router_values(len(chip.fabric.names))


def router_parameters(chip: Chip, routers: RouterTrace | None = None) -> dict[str, RouterParameter]:
    """Describe each of `ROUTER_KEYS`, or none if the chip runs on flows."""
    topology, keys = chip.topology, chip.topology.routers
    if topology.engine != "packets":
        return {}
    values = router_values(chip, routers)
    depths = [keys.buffer_flits] if keys.buffer_flits else values.buffer_flits[chip.fabric.hops.first :].tolist() or [1]
    packet_bytes = values.packet_flits * values.flit_bytes
    found = {
        "clock_ghz": (1 / values.cycle_ns, f"{significant(1 / values.cycle_ns)} GHz", topology.clock_ghz),
        "flit_bytes": (values.flit_bytes, format_bytes(values.flit_bytes), keys.flit_bytes),
        "packet_bytes": (topology.packet_bytes or packet_bytes, format_bytes(packet_bytes), topology.packet_bytes),
        "vcs": (keys.vcs, str(keys.vcs), "vcs" in keys.model_fields_set),
        "buffer_flits": (max(depths), format_range(depths, "flit"), keys.buffer_flits),
    }
    return {
        key: RouterParameter(key, number, text, _origin(chip, key) if is_set else "default")
        for key, (number, text, is_set) in found.items()
    }


def format_range(counts: list[int], noun: str) -> str:
    return f"{min(counts):,}–" * (min(counts) < max(counts)) + counted(max(counts), noun)


def _origin(chip: Chip, key: str) -> str:
    if any(change.startswith(f"system:{key}=") for change in chip.options.overrides):
        return "edited"
    return f"{chip.path.name}:{line}" if (line := chip.system_lines.get(key)) else chip.path.name
