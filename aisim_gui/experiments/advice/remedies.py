"""The `--set` changes that would relieve a bottleneck, with a title for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import chain

from aisim_gui.analysis.explanations.resources import PlaceClasses, Resource
from aisim_gui.analysis.explanations.sentences import listed, plain
from aisim_gui.design.chip import Chip
from aisim_gui.design.editable_parameters import part_at
from aisim_gui.engine.router_trace import RouterTrace
from aisim_gui.experiments.advice.bottlenecks import Bottleneck
from aisim_gui.spec.compute import COMPUTE_TYPES, flops_key
from aisim_gui.spec.core.record import entry_of
from aisim_gui.spec.core.units import counted, split_quantity
from aisim_gui.spec.topology.overrides import ALIKE, PARAMETERS
from aisim_gui.spec.topology.parameter_text import exact_text, format_parameter, parameter_units, unit_of
from aisim_gui.spec.topology.routers import MAX_BUFFER_FLITS, MAX_VCS

_MAX_SINGLE_CHANGES, _MAX_CHANGES = 64, 512
_MAX_NAMED = 3
_MULTIPLE = re.compile(r"(?:[\d.]+ *\* *)?(\$\w+)(?: *[*/] *[\d.]+)?")
_KEYS = {
    Resource.BANDWIDTH: ("bw_gbs",),
    Resource.COMPUTE: tuple(map(flops_key, COMPUTE_TYPES)),
    Resource.SLOTS: ("slots",),
    Resource.CHANNELS: ("channels",),
    Resource.LIVE_TRANSFERS: ("live_transfers",),
    Resource.OUTSTANDING: ("outstanding_bytes",),
    Resource.CAPACITY: ("capacity_bytes",),
    Resource.ISSUE: ("issue_ns", "read_issue_ns"),
    Resource.CONGESTION: ("live_writes", "live_reads"),
    Resource.MULTICAST: ("multicast_setup_ns", "multicast_hop_ns", "multicast_ack_ns"),
    Resource.LATENCY: ("overhead_ns", "latency_ns", "distance_mm"),
}
_NAMES = {
    "bw_gbs": "bandwidth",
    "overhead_ns": "overhead",
    "latency_ns": "latency",
    "distance_mm": "length",
    "live_transfers": "live transfers",
    "outstanding_bytes": "bytes in flight",
    "capacity_bytes": "capacity",
    "live_writes": "turns",
    "live_reads": "turns",
    "issue_ns": "issue time",
    "read_issue_ns": "issue time",
    **dict.fromkeys(_KEYS[Resource.MULTICAST], "multicast set-up"),
    **dict.fromkeys(_KEYS[Resource.COMPUTE], "compute rate"),
}


@dataclass(frozen=True)
class RemedyStep:
    """One phrase of a remedy's title, such as ("Double", "the bandwidth of", "hbm0"), and its changes."""

    verb: str
    quantity: str
    target: str
    changes: tuple[str, ...]


@dataclass(frozen=True)
class Remedy:
    """A set of changes. `place` is the first place that it relieves."""

    steps: tuple[RemedyStep, ...]
    place: int

    @property
    def changes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(chain.from_iterable(step.changes for step in self.steps)))

    @property
    def title(self) -> str:
        targets = defaultdict[tuple[str, str], dict[str, None]](dict)
        for step in self.steps:
            targets[step.verb, step.quantity][step.target] = None
        phrases, last_verb = list[str](), ""
        for (verb, quantity), own in targets.items():
            names = list(own)
            names = names if len(names) <= _MAX_NAMED else [names[0], counted(len(names) - 1, "other")]
            lead = "" if verb == last_verb else verb.lower() if phrases else verb
            phrases.append(" ".join(filter(None, (lead, quantity, plain(listed(names))))))
            last_verb = verb
        return ", and ".join(phrases)

    def __add__(self, other: "Remedy") -> "Remedy":
        return Remedy(tuple(dict.fromkeys((*self.steps, *other.steps))), self.place)


class Remedies:
    """Makes remedies for one chip. Each doubles a rate or a count, or halves a latency."""

    def __init__(self, chip: Chip) -> None:
        self._chip, self._fabric = chip, chip.fabric

    def of_places(self, bottleneck: Bottleneck) -> Remedy | None:
        """Change only the bottleneck's own nodes and links. On a system, this is offered only for a single place."""
        steps = (
            RemedyStep(
                _verb(key), f"the {_NAMES.get(key, key)} of", self._fabric.label(place), (self._change(place, key),)
            )
            for place, key in self._parameters(bottleneck)
        )
        return _remedy(steps, bottleneck, 1 if self._chip.system else _MAX_SINGLE_CHANGES)

    def of_design(self, bottleneck: Bottleneck) -> Remedy | None:
        """Change the named parameters or file entries behind the bottleneck, and so every similar node or link."""
        by_entry = {(self._entry(place), key): place for place, key in reversed(list(self._parameters(bottleneck)))}
        steps: dict[object, RemedyStep] = {}
        written = {
            (place, key): str(part_at(self._chip, place).written.get(key)) for (_, key), place in by_entry.items()
        }
        doubled = {text for (place, key), text in written.items() if self._of_parameter(place, key)}
        for (entry, key), place in sorted(by_entry.items(), key=lambda item: item[1]):
            if step := self._of_parameter(place, key):
                steps[step] = step
            elif (multiple := _MULTIPLE.fullmatch(written[place, key])) and multiple[1] in doubled:
                continue  # it follows a named parameter that this remedy changes
            elif len(alike := self._places_by_entry[entry]) > 1:
                steps[entry, key] = self._of_all(alike, key, self._of_entry(alike, key))
            elif (peers := self._peers(place, key), key) not in steps:
                steps[peers, key] = self._of_all(peers, key, (self._change(each, key) for each in peers))
        return _remedy(steps.values(), bottleneck, _MAX_CHANGES)

    def of_gpus(self, place: int) -> Iterator[Remedy]:
        """Change the GPU parameters that price a model step's kernels: memory bandwidth, compute rate, and both."""
        values, remedies = dict(self._chip.topology.gpu_parameters), []
        for name, keys in (("memory bandwidth", ("mem_bw",)), ("compute rate", _KEYS[Resource.COMPUTE])):
            changes = tuple(f"gpu:{key}={_relieved(values[key], key)}" for key in keys if key in values)
            remedies.append(Remedy((RemedyStep("Double", "the GPUs'", name, changes),), place))
        yield from (each for each in (*remedies, remedies[0] + remedies[1]) if each.changes)

    def of_network(self, place: int) -> Iterator[Remedy]:
        """Change a system's network: spray its paths, widen its uplinks, join its rails, or add NICs."""
        if self._chip.system is None:
            return
        # Imported here, since advice on a chip starts sooner without the systems' models.
        from aisim_gui.design.fabric_parameters import fabric_parameters

        keys = fabric_parameters(self._chip)
        now, steps = {key: each.text for key, each in keys.items()}, []
        if now.get("paths") == "hashed":
            steps.append(RemedyStep("Spray", "", "transfers over the spines", ("node:paths=sprayed",)))
        if (ratio := float(now.get("oversubscription", "1").partition(":")[0])) > 1:
            lower = f"{max(ratio / 2, 1):g}"
            steps.append(RemedyStep("Cut", "", f"oversubscription to {lower}:1", (f"node:oversubscription={lower}",)))
        if steps and now["fabric"] == "fat_tree":
            steps.append(RemedyStep("Make", "", "the fabric rail-optimised", ("node:fabric=rail_optimised",)))
        if keys and (nics := int(now["nics_per_node"])) < (most := int(keys["nics_per_node"].values[-1])):
            more = min(2 * nics, most)
            steps.append(RemedyStep("Give", "", f"each node {more} NICs", (f"node:nics_per_node={more}",)))
        yield from (Remedy((step,), place) for step in steps)

    def of_routers(self, routers: RouterTrace, place: int) -> Iterator[Remedy]:
        """Double the VCs of every port, and the depth of every buffer."""
        topology, hops = self._chip.topology, slice(self._fabric.hops.first, None)
        depth = topology.routers.buffer_flits or int(routers.buffer_flits[hops].max(initial=1))
        for key, name, value, most in (
            ("vcs", "the VCs", topology.routers.vcs, MAX_VCS),
            ("buffer_flits", "the buffers", depth, MAX_BUFFER_FLITS),
        ):
            own = {node.id: getattr(node.spec, key) for node in self._fabric.nodes if getattr(node.spec, key)}
            if 2 * max([value, *own.values()]) <= most and len(own) < _MAX_CHANGES:
                changes = tuple(f"{target}:{key}={2 * each}" for target, each in {"system": value, **own}.items())
                amount = f"to {2 * value:,}" + " flits" * (key == "buffer_flits")
                yield Remedy((RemedyStep("Double", name, amount, changes),), place)

    def _parameters(self, bottleneck: Bottleneck) -> Iterator[tuple[int, str]]:
        """Yield (place, key) for each parameter that is set. The two directions of a link count once.

        A controller's bandwidth is that of its ports, so they change together.
        """
        ports = self._fabric.controller_ports if bottleneck.resource == Resource.BANDWIDTH else {}
        places = dict.fromkeys(port for place in bottleneck.places for port in ports.get(place, (place,)))
        parts = {id(part_at(self._chip, place)): place for place in reversed(places)}
        for place in filter(set(parts.values()).__contains__, places):
            keys = [key for key in _KEYS.get(bottleneck.resource, ()) if self._value(place, key)]
            if keys == ["latency_ns", "distance_mm"]:
                is_long = self._value(place, "latency_ns") < self._fabric.head_ns[place] / 2
                keys = [keys[is_long]]
            yield from ((place, key) for key in keys)

    def _value(self, place: int, key: str) -> float:
        return getattr(part_at(self._chip, place).spec, key, None) or 0

    def _change(self, place: int, key: str) -> str:
        return f"{self._fabric.names[place]}:{key}={_relieved(self._value(place, key), key)}"

    def _entry(self, place: int) -> int:
        return id(entry_of(part_at(self._chip, place).written))

    @cached_property
    def _places_by_entry(self) -> dict[int, list[int]]:
        """The places that each entry of the file made. A link is listed by its first direction."""
        places, links = defaultdict[int, list[int]](list), self._fabric.hops.link.tolist()
        hops = (self._fabric.hops.first + row for row, link in enumerate(links) if not row or link != links[row - 1])
        for place in chain(range(len(self._fabric.nodes)), hops):
            places[self._entry(place)].append(place)
        return places

    @cached_property
    def _classes(self) -> PlaceClasses:
        return PlaceClasses(self._fabric)

    def _peers(self, place: int, key: str) -> tuple[int, ...]:
        """Find the similar places in a flat file, where each has its own entry: same kinds, same value."""
        classes, value = self._classes.of, self._value(place, key)
        back = None if self._fabric.is_node(place) else self._fabric.opposite(place)
        wanted = {classes[place], classes[place if back is None else back]}
        single = (own[0] for own in self._places_by_entry.values() if len(own) == 1)
        peers = tuple(each for each in single if classes[each] in wanted and self._value(each, key) == value)
        return peers if len(peers) > 1 else (place,)

    def _of_parameter(self, place: int, key: str) -> RemedyStep | None:
        # A system's links name the key that sets them, as a topology's links name their parameter.
        section, source = ("node", r"node\.(\w+)(?: / 2)?") if self._chip.system else (PARAMETERS, r"\$(\w+)")
        parameters = dict(self._chip.topology.parameters)
        named = re.fullmatch(source, str(part_at(self._chip, place).written.get(key)))
        if not named or "$" in str(parameters.get(named[1], "$")):
            return None
        value = _relieved(parameters[named[1]], key, self._parameter_units.get(named[1], ""))
        return RemedyStep(
            _verb(key), "", f"{named[1]} to {format_parameter(value)}", (f"{section}:{named[1]}={value}",)
        )

    @cached_property
    def _parameter_units(self) -> dict[str, str]:
        return parameter_units(self._chip.topology)

    def _of_entry(self, alike: list[int], key: str) -> Iterator[str]:
        """Yield one change for all of an entry's places, and another for each place whose value was overridden."""
        values = [self._value(place, key) for place in alike]
        if usual := all(values) and Counter(values).most_common(1)[0][0]:
            yield f"{ALIKE}{self._fabric.names[alike[0]]}:{key}={_relieved(usual, key)}"
        yield from (self._change(at, key) for at, value in zip(alike, values, strict=True) if value and value != usual)

    def _of_all(self, alike: list[int] | tuple[int, ...], key: str, changes: Iterable[str]) -> RemedyStep:
        target = {1: "", 2: "the two like "}.get(len(alike), f"all {len(alike):,} like ") + self._fabric.label(alike[0])
        return RemedyStep(_verb(key), f"the {_NAMES.get(key, key)} of", target, tuple(changes))


def _remedy(steps: Iterable[RemedyStep], bottleneck: Bottleneck, max_changes: int) -> Remedy | None:
    remedy = Remedy(tuple(steps), bottleneck.places[0])
    return remedy if 0 < len(remedy.changes) <= max_changes else None


def _verb(key: str) -> str:
    return "Halve" if key in _KEYS[Resource.LATENCY] + _KEYS[Resource.ISSUE] + _KEYS[Resource.MULTICAST] else "Double"


def _relieved(value: object, key: str, bare_unit: str | None = None) -> str:
    number, unit = split_quantity(value)
    number *= 2 if _verb(key) == "Double" else Decimal("0.5")
    return exact_text(f"{number} {unit}", unit_of(key) if bare_unit is None else bare_unit)
