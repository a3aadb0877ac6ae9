"""The families in which each tile links to its neighbours: mesh, torus, ring and chiplets."""

from aisim_gui.design.families.draft import Draft, Site, names, router
from aisim_gui.design.families.floorplans import Clusters, ShapeError, add_stacks, squarest
from aisim_gui.design.families.settings import Settings, count_of

_EVERY_ROUTER = "among: tile*.router"
_LINK_BW = "bw_gbs: $link_bw"
_ONE_PITCH = "distance_mm: $pitch"
_MAX_ASPECT = 8
_DIE_GAP = 0.5


def grid_shape(settings: Settings) -> tuple[int, int]:
    tiles = int(settings["tiles"])
    if columns := count_of(settings, "columns"):
        if tiles % columns:
            raise ShapeError(f"{tiles:,} tiles do not fill rows of {columns:,}")
        return columns, tiles // columns
    columns, rows = squarest(tiles)
    if (rows == 1 and tiles > 3) or columns > _MAX_ASPECT * rows:
        raise ShapeError(f"{tiles:,} tiles make no squarer grid than {columns}×{rows}")
    return columns, rows


def _a(number: int) -> str:
    """Choose the article that starts a sentence before a number, as in "An 8×4 mesh"."""
    return "An" if str(number).startswith("8") or number in (11, 18) else "A"


def _grid(settings: Settings, noun: str) -> Draft:
    columns, rows = grid_shape(settings)
    sites: dict[str, Site] = {router(tile): (tile % columns, tile // columns) for tile in range(columns * rows)}
    keys = f"grid: [{columns}, {rows}]", "pitch_mm: [$pitch, $pitch]"
    draft = Draft(f"{_a(columns)} {columns}×{rows} {noun} of tiles", "dimension_order", sites, keys)
    draft.link("connect: mesh", _EVERY_ROUTER, _LINK_BW, _ONE_PITCH)
    return draft


def mesh(settings: Settings) -> Draft:
    draft = _grid(settings, "mesh")
    add_stacks(draft, settings, list(draft.sites))
    return draft


def torus(settings: Settings) -> Draft:
    columns, rows = grid_shape(settings)
    is_folded = settings["wiring"] == "folded" and max(columns, rows) > 2
    draft = _folded(columns, rows) if is_folded else _grid(settings, "torus")
    if is_folded:
        draft.comment("Along each row, and then each column, a link skips one tile. The links at a fold skip none.")
    elif max(columns, rows) > 2:
        draft.comment("The wrap-round links cross the chip. Routes take the quicker way, so a tie in hops avoids them.")
    for dimension, (side, stride) in enumerate(((columns, 1), (rows, columns))):
        ends = []
        for tile in range(columns * rows):
            if tile // stride % side < side - 1:
                ends += [(router(tile), router(tile + stride))] * is_folded
            elif side > 2:
                ends.append((router(tile), router(tile - (side - 1) * stride)))
        draft.wire(ends, _LINK_BW, f"dimension: {dimension}")
    add_stacks(draft, settings, list(draft.sites))
    return draft


def _folded(columns: int, rows: int) -> Draft:
    def place(index: int, side: int) -> int:
        return min(2 * index, 2 * (side - index) - 1)

    def written(index: str, side: int) -> str:
        return f"2 * {index} + {index} // {(side + 1) // 2} * ({2 * side - 1} - 4 * {index})"

    sites: dict[str, Site] = {
        router(tile): (place(tile % columns, columns), place(tile // columns, rows)) for tile in range(columns * rows)
    }
    x, y = written("$x", columns), written("$y", rows)
    return Draft(
        f"{_a(columns)} {columns}×{rows} folded torus of tiles",
        "dimension_order",
        sites,
        (f"grid: [{columns}, {rows}]", "pitch_mm: [0, 0]", f"with: {{x: {x}, y: {y}}}"),
        "Each row and column goes out on the even sites, and comes back on the odd ones.",
        (" + $y % 2 * 0.1 - 0.05", " + $x % 2 * 0.1 - 0.05"),  # a link then passes the router that it skips
    )


def ring(settings: Settings) -> Draft:
    tiles = int(settings["tiles"])
    half = (tiles + 1) // 2
    sites: dict[str, Site] = {router(tile): (min(tile, 2 * half - 1 - tile), tile // half) for tile in range(tiles)}
    keys = f"count: {tiles}", f"with: {{x: $i + $i // {half} * ({2 * half - 1} - 2 * $i), y: $i // {half}}}"
    comment = "The ring goes out along the top row, and comes back along the bottom one."
    draft = Draft(f"A two-way ring of {tiles:,} tiles", "dimension_order", sites, keys, comment)
    draft.link(f"connect: {'chain' if tiles % 2 else 'ring'}", _EVERY_ROUTER, _LINK_BW, "dimension: 0", _ONE_PITCH)
    if tiles % 2:
        draft.wire([(router(tiles - 1), router(0))], _LINK_BW, "dimension: 0")
    add_stacks(draft, settings, list(sites), above=True)
    return draft


def dies_of(settings: Settings) -> Clusters:
    tiles = int(settings["tiles"])
    wanted = count_of(settings, "dies")
    fitting = (dies for dies in ([wanted] if wanted else (4, 2, 3, 5, 7)) if tiles % dies == 0)
    if (dies := next(fitting, None)) is None:
        raise ShapeError(f"{tiles:,} tiles do not divide among {wanted or 'a few'} equal dies")
    (across, down), (longer, shorter) = squarest(dies), squarest(tiles // dies)
    return Clusters(tiles, tiles // dies, longer if across == down else shorter, across, (_DIE_GAP, _DIE_GAP))


def chiplets(settings: Settings) -> Draft:
    plan = dies_of(settings)
    dies, columns, rows = plan.tiles // plan.size, plan.columns, plan.rows
    description = f"{dies} dies, each {_a(columns).lower()} {columns}×{rows} mesh of tiles"
    draft = Draft(description, "dimension_order", plan.sites(), plan.tile_keys(), "The tiles are numbered die by die.")
    across, down = list[tuple[int, int]](), list[tuple[int, int]]()
    for die in range(dies):
        members = plan.members(die)
        if plan.size > 1:
            among = f"among: {names(map(router, members))}"
            draft.link("connect: mesh", among, f"shape: [{columns}, {rows}]", _LINK_BW, _ONE_PITCH)
        if (die + 1) % plan.across:
            across += zip(members[columns - 1 :: columns], plan.members(die + 1)[::columns], strict=True)
        if die + plan.across < dies:
            down += zip(members[-columns:], plan.members(die + plan.across)[:columns], strict=True)
    draft.comment("Each tile on a die's edge links to the tile that faces it.")
    draft.comment("A crossing takes 0.5 pJ/bit (UCIe's target, standard package), and an estimated 0.3 for its wire.")
    for dimension, facing in enumerate((across, down)):
        ends = [(router(first), router(second)) for first, second in facing]
        draft.wire(ends, "bw_gbs: $d2d_bw", "latency_ns: $d2d_latency", "pj_per_bit: 0.8", f"dimension: {dimension}")
    add_stacks(draft, settings, list(draft.sites))
    return draft
