"""The families whose switches or routers have many ports: crossbar, fat tree and dragonfly."""

import math
from collections import Counter, defaultdict
from itertools import combinations

from aisim_gui.design.families.draft import Draft, entry, names, pitches, point, router
from aisim_gui.design.families.floorplans import Clusters, ShapeError, add_stacks, compact_columns
from aisim_gui.design.families.settings import Settings, count_of
from aisim_gui.spec.core.units import counted

_MAX_GROUP_TILES = 32
_LINK_BW = "bw_gbs: $link_bw"
_SWITCH = "kind: switch", "overhead_ns: $switch_overhead", "pj_per_bit: 0.3"
_CHANNEL = 0.4  # the space that a switch takes between two rows of tiles
_SWITCH_HEIGHT = 0.22
_SPINE_CHANNEL = 2
_SPINE_STEP = 0.6
_GROUP_GAP = 0.7


def crossbar(settings: Settings) -> Draft:
    tiles = int(settings["tiles"])
    columns = compact_columns(tiles)
    upper_rows = (math.ceil(tiles / columns) + 1) // 2
    plan = Clusters(tiles, columns * upper_rows, columns, 1, (0, 2 * _CHANNEL))
    comment = "The switch lies in a channel across the middle."
    draft = Draft(f"{tiles:,} tiles on one crossbar switch", "shortest", plan.sites(), plan.tile_keys(), comment)
    routers = list(draft.sites)
    centre = draft.sites["xbar"] = (columns - 1) / 2, upper_rows - 0.5 + _CHANNEL
    size = max(columns - 0.2, 1.5), 0.4
    draft.nodes += entry("  xbar:", *_SWITCH, f"pos_mm: {point(centre)}", f"size_mm: {point(size)}")
    draft.comment("Each wire runs along the rows and columns to the switch's centre.")
    draft.wire(((each, "xbar") for each in routers), _LINK_BW)
    add_stacks(draft, settings, ["xbar"])
    return draft


def leaf_ports(settings: Settings) -> tuple[int, int]:
    """Return the tiles and the uplinks of a leaf switch."""
    tiles, ratio = int(settings["tiles"]), int(settings["oversubscription"])
    if tiles <= ratio:
        raise ShapeError(f"{tiles} tiles fit on one leaf switch at an oversubscription of {ratio}")
    if radix := count_of(settings, "radix"):
        if not (uplinks := radix // (ratio + 1)):
            raise ShapeError(f"an oversubscription of {ratio} needs a radix of at least {ratio + 1}")
        if tiles > radix * uplinks * ratio:
            raise ShapeError(f"two levels of switches of radix {radix} reach only {radix * uplinks * ratio:,} tiles")
        if tiles <= uplinks * ratio:
            raise ShapeError(f"{tiles:,} tiles fit on one leaf switch of radix {radix}")
        return uplinks * ratio, uplinks

    def misfit(down: int) -> float:
        """Prefer full leaves, an even number of them, and a square chip."""
        return abs(math.log(down * down / tiles)) + 1.5 * bool(tiles % down) + 0.5 * (math.ceil(tiles / down) % 2)

    reaching = (down for down in range(ratio, tiles, ratio) if tiles <= down * (down + down // ratio))
    down = min(reaching, key=misfit)
    return down, down // ratio


def fat_tree(settings: Settings) -> Draft:
    tiles, (down, spines) = int(settings["tiles"]), leaf_ports(settings)
    plan = Clusters(tiles, down, (down + 1) // 2, 2, (_SPINE_CHANNEL, 0.1 if down > 1 else _CHANNEL), _CHANNEL)
    leaves = [f"leaf{index}" for index in range(math.ceil(tiles / down))]
    draft = Draft(
        f"A fat tree of {tiles:,} tiles, {len(leaves)} leaf switches and {counted(spines, 'spine')}",
        "sprayed",
        plan.sites(),
        plan.tile_keys(),
        "Each leaf lies between its two rows of tiles. The spines stand down the middle.",
    )
    corners = map(plan.corner, range(len(leaves)))
    sites = [(left + (plan.columns - 1) / 2, top + (1 + _CHANNEL) / 2) for left, top in corners]
    draft.add_in_two_lines("leaf", sites, *_SWITCH, f"size_mm: {point((plan.columns - 0.1, _SWITCH_HEIGHT))}")
    x, top = (sites[0][0] + sites[1][0]) / 2, (sites[0][1] + sites[-1][1] - (spines - 1) * _SPINE_STEP) / 2
    draft.sites |= {f"spine{index}": (x, top + index * _SPINE_STEP) for index in range(spines)}
    column = f"count: {spines}", f"pos_mm: {point((x, top))}", f"pitch_mm: {point((0, _SPINE_STEP))}"
    draft.nodes += entry("  spine:", *_SWITCH, f"size_mm: {point((0.6, 0.32))}", *column)
    for index, leaf in enumerate(leaves):
        draft.wire(((router(tile), leaf) for tile in plan.members(index)), _LINK_BW)
    draft.comment("A leaf's uplinks match its longest in length. Its routes then tie, so payloads spray over them all.")
    by_length = defaultdict[float, list[str]](list)
    for leaf in leaves:
        by_length[max(draft.length(leaf, "spine0"), draft.length(leaf, f"spine{spines - 1}"))].append(leaf)
    for length, alike in sorted(by_length.items()):
        draft.link("connect: all", f"src: {names(alike)}", "dst: spine*", _LINK_BW, f"distance_mm: {pitches(length)}")
    add_stacks(draft, settings, leaves)
    return draft


def groups_of(settings: Settings) -> Clusters:
    tiles = int(settings["tiles"])
    wanted = count_of(settings, "groups")
    choices = [wanted] if wanted else range(max(math.isqrt(tiles - 1) + 1, 2), 65)
    if not (groups := next((each for each in choices if tiles % each == 0 and each < tiles), None)):
        raise ShapeError(f"{tiles:,} tiles do not divide into {f'{wanted} ' if wanted else ''}groups of two or more")
    if tiles > groups * _MAX_GROUP_TILES:
        raise ShapeError(f"{groups} groups hold at most {_MAX_GROUP_TILES} tiles each")
    size = tiles // groups
    columns = math.ceil(size / compact_columns(size))
    return Clusters(tiles, size, columns, compact_columns(groups), (_GROUP_GAP, _GROUP_GAP))


def dragonfly(settings: Settings) -> Draft:
    plan = groups_of(settings)
    groups = [[router(tile) for tile in plan.members(group)] for group in range(plan.tiles // plan.size)]
    description = f"A dragonfly of {len(groups)} groups of {plan.size} tiles"
    draft = Draft(description, "shortest", plan.sites(), plan.tile_keys(), "The tiles are numbered group by group.")
    draft.comment("Within a group, every tile links to every other.")
    strides = range(1, plan.size)  # in this order, the lists of ids rise and so share more globs
    draft.wire((pair for by in strides for group in groups for pair in zip(group, group[by:], strict=False)), _LINK_BW)
    draft.comment("One global link joins every two groups. A group's tiles share its global links evenly.")
    ports, used, ends = math.ceil((len(groups) - 1) / plan.size), Counter[str](), []

    def facing(group: list[str], other: list[str]) -> str:
        free = (each for each in group if used[each] < ports)
        used[chosen := min(free, key=lambda each: draft.length(each, other[0]) + draft.length(each, other[-1]))] += 1
        return chosen

    # The furthest groups choose first, which shortens the longest wires.
    for near, far in sorted(combinations(groups, 2), key=lambda pair: -draft.length(pair[0][0], pair[1][0])):
        ends.append((facing(near, far), facing(far, near)))
    draft.wire(ends, "bw_gbs: $global_bw")
    add_stacks(draft, settings, list(draft.sites))
    return draft
