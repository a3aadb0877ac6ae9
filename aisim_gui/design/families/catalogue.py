"""The table of chip families, and the checking of a family's settings."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from aisim_gui.design.families import high_radix, lattices
from aisim_gui.design.families.draft import Draft
from aisim_gui.design.families.floorplans import ShapeError
from aisim_gui.design.families.settings import AUTOMATIC, COMMON, MAX_TILES, SETTINGS, Setting, Settings
from aisim_gui.spec.core.errors import InputError, Problem, quoted, suggestion


@dataclass(frozen=True)
class Family:
    """A family. `own` names its settings beyond the common ones, and `shape` raises ShapeError if they do not fit."""

    name: str
    title: str
    summary: str
    draft: Callable[[Settings], Draft]
    own: tuple[str, ...] = ()
    shape: Callable[[Settings], object] = lambda settings: None
    most_tiles: int = 1024  # tiles that are positioned one by one are slow to build

    @property
    def settings(self) -> tuple[Setting, ...]:
        return *COMMON, *(SETTINGS[name] for name in self.own)

    def checked(self, given: Mapping[str, object]) -> Settings:
        """Return every setting, with defaults for those not given. Raises InputError, keyed by the setting's name."""
        settings, problems = {each.name: each.default for each in self.settings}, []
        for name, value in given.items():
            if name not in settings:
                owners = " and ".join(each.name for each in FAMILIES.values() if name in each.own)
                cause = f"belongs to {owners}, not to {self.name}; leave it out"
                cause = cause if owners else "unknown setting" + suggestion(name, settings)
                problems.append(Problem("", 0, name, cause))
            elif value is not None:
                try:
                    settings[name] = SETTINGS[name].checked(value)
                except ValueError as error:
                    problems.append(Problem("", 0, name, str(error)))
        if problems:
            raise InputError(*problems)
        try:
            self._check_shape(settings)
        except ShapeError as error:
            raise MisfitError(str(error), self._remedies(settings)) from None
        return settings

    def _check_shape(self, settings: Settings) -> None:
        if int(settings["tiles"]) > self.most_tiles:
            raise ShapeError(f"this family is limited to {self.most_tiles:,} tiles")
        self.shape(settings)

    def _remedies(self, settings: Settings) -> list[tuple[str, str]]:
        """List single changes that would fit: the nearest numbers of tiles, and the nearest value of an own count."""
        tiles = int(settings["tiles"])
        trials: list[tuple[str, Iterable[int]]] = [
            ("tiles", range(tiles - 1, 1, -1)),
            ("tiles", range(tiles + 1, self.most_tiles + 1)),
        ]
        for name in self.own:
            if (setting := SETTINGS[name]).default == AUTOMATIC and settings[name] != AUTOMATIC:
                values = range(int(setting.least), int(setting.most) + 1)
                trials.append((name, [value for _, value in sorted((abs(v - int(settings[name])), v) for v in values)]))
        found = ((name, next((v for v in values if self._fits(settings, name, v)), None)) for name, values in trials)
        return [(name, str(value)) for name, value in found if value]

    def _fits(self, settings: Settings, name: str, value: int) -> bool:
        try:
            self._check_shape({**settings, name: str(value)})
        except ShapeError:
            return False
        return True


class MisfitError(InputError):
    """The error raised when a family cannot arrange the tiles. Each of `remedies` is a setting and a value that fit."""

    def __init__(self, reason: str, remedies: list[tuple[str, str]]) -> None:
        offers = " or ".join(remedy_text(*remedy) for remedy in remedies) or "other settings"
        super().__init__(Problem("", 0, "tiles", f"{reason}; use {offers}"))
        self.reason, self.remedies = reason, remedies

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return MisfitError, (self.reason, self.remedies)


def remedy_text(name: str, value: str) -> str:
    return f"radix {value}" if name == "radix" else f"{value} {name.removesuffix('s') if value == '1' else name}"


FAMILIES = {
    family.name: family
    for family in (
        Family("mesh", "Mesh", "Each tile links to its four neighbours. The wires are short, and the middle is busy.",
               lattices.mesh, ("columns",), lattices.grid_shape, MAX_TILES),
        Family("torus", "Torus", "A mesh whose rows and columns close into rings: twice the bisection, for more wire.",
               lattices.torus, ("columns", "wiring"), lattices.grid_shape),
        Family("ring", "Ring", "One two-way loop through every tile. It has the least wire, and the longest routes.",
               lattices.ring),
        Family("crossbar", "Crossbar", "One switch joins every tile and stack. Transfers contend only at their ends.",
               high_radix.crossbar, ("switch_overhead",)),
        Family("fat_tree", "Fat tree", "Leaf switches under spines. Each payload is sprayed over the spines.",
               high_radix.fat_tree, ("switch_overhead", "radix", "oversubscription"), high_radix.leaf_ports),
        Family("dragonfly", "Dragonfly", "Fully linked groups of tiles, with one global link between every two groups.",
               high_radix.dragonfly, ("groups", "global_bw"), high_radix.groups_of, most_tiles=512),
        Family("chiplets", "Chiplets", "A mesh cut into dies. The links between dies have their own bandwidth.",
               lattices.chiplets, ("dies", "d2d_bw", "d2d_latency"), lattices.dies_of),
    )
}  # fmt: skip


def family_named(name: str) -> Family:
    """Find a family, however its name is spaced or capitalised. Raises InputError."""
    plain = "".join(filter(str.isalnum, str(name).lower()))
    for family in FAMILIES.values():
        if family.name.replace("_", "") in (plain, plain + "s"):
            return family
    raise InputError(Problem("", 0, "family", f"no family is called {quoted(name)}" + suggestion(name, FAMILIES)))
