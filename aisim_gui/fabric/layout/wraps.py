"""Wrap-round links, which close a ring that is drawn as a straight line. Each is drawn as a stub at both ends."""

import math

import numpy as np

from aisim_gui.spec.core.columns import Flags, Floats, Ints

_BEARINGS = 360
_PRUNING_ROUNDS = 4
_STUB_LENGTH = 0.5  # beyond the outermost block, as a share of its shorter side
_SLANT = math.radians(-32)


def wrapping_links(centres: Floats, kinds: Ints, ends: Ints, owners: Ints, eligible: Flags, covering: Flags) -> Ints:
    """Return the links that join the two ends of a straight chain of their group's links, and are its only shortcut.

    `covering` marks the links that lie on a shorter link. Only those can wrap round.
    """
    if not (eligible & covering).any():
        return np.zeros(0, dtype=np.int64)
    links = np.flatnonzero(eligible & np.isin(owners, owners[covering]))
    keys, first_use, pair_of = np.unique(ends[links] @ (len(centres), 1), return_index=True, return_inverse=True)
    pairs, owner = np.column_stack(np.divmod(keys, len(centres))), owners[links[first_use]]
    spans = centres[pairs[:, 1]] - centres[pairs[:, 0]]
    bearings = np.rint(np.arctan2(spans[:, 1], spans[:, 0]) / math.tau * _BEARINGS).astype(np.int64) % _BEARINGS
    is_backward = bearings >= _BEARINGS // 2
    pairs[is_backward] = pairs[is_backward, ::-1]
    # A stop is a node on one line. Each link now goes forwards, from its first stop to its second.
    lines = owner * _BEARINGS + bearings % (_BEARINGS // 2)
    distinct, stops = np.unique((lines[:, None] * len(centres) + pairs).ravel(), return_inverse=True)
    starts, finishes = stops.reshape(-1, 2).T
    lengths, is_step = np.hypot(*spans.T), ~_dangling(pairs, len(centres))
    in_core = is_step.copy()
    for at in (starts, finishes):
        shortest = np.full(len(distinct), np.inf)
        np.minimum.at(shortest, at[in_core], lengths[in_core])
        is_step &= lengths == shortest[at]
    first, last = (
        _chain_ends(len(distinct), a[is_step], b[is_step]) for a, b in ((finishes, starts), (starts, finishes))
    )
    is_shortcut = in_core & ~is_step & (first[starts] == first[finishes])
    shortcuts = np.bincount(first[starts[is_shortcut]], minlength=len(distinct))
    is_wrap = is_shortcut & (first[starts] == starts) & (last[finishes] == finishes) & (shortcuts[first[starts]] == 1)
    # A bypass from a sender to a memory is no ring.
    is_wrap &= kinds[pairs[:, 0]] == kinds[pairs[:, 1]]
    return links.compress(is_wrap[pair_of])


def _dangling(pairs: Ints, count: int) -> Flags:
    """Return which links lead only to a dead end, such as a memory at the end of a row."""
    is_cut = np.zeros(len(pairs), dtype=bool)
    for _ in range(_PRUNING_ROUNDS):
        is_cut |= (np.bincount(pairs[~is_cut].ravel(), minlength=count)[pairs] == 1).any(axis=1)
    return is_cut


def _chain_ends(count: int, stops: Ints, following: Ints) -> Ints:
    """Return, for each stop, the last one that its chain leads to."""
    ends = np.arange(count)
    ends[stops] = following
    while ((further := ends[ends]) != ends).any():
        ends = further
    return ends


def stub_strokes(boxes: Floats, ends: Ints, siblings: Ints, wraps: Ints) -> Floats:
    """Return two strokes for each of these links, which leave its nodes in the direction away from each other.

    A stub slants if another link, such as one to a memory, leaves its node in the same direction.
    """
    centres, nodes = (boxes[:, :2] + boxes[:, 2:]) @ (0.5, 0.5j), ends[wraps].ravel()
    ways = centres[nodes] - centres[ends[wraps, ::-1].ravel()]
    ways /= np.abs(ways)
    both = np.vstack([ends, ends[:, ::-1]])
    both = both[np.isin(both[:, 0], nodes)]
    taken, own = (
        at * 16 + np.rint(np.angle(way) / math.tau * 16).astype(np.int64) % 16
        for at, way in ((both[:, 0], centres[both[:, 1]] - centres[both[:, 0]]), (nodes, ways))
    )
    starts, outer = np.column_stack([centres[nodes].real, centres[nodes].imag]), boxes[siblings[wraps].ravel()]
    slanted = np.where(np.isin(own, taken), ways * np.exp(1j * _SLANT), ways)
    steps = np.column_stack([slanted.real, slanted.imag]).round(12)
    with np.errstate(divide="ignore"):
        to_edge = (np.abs(np.where(steps > 0, outer[:, 2:], outer[:, :2]) - starts) / np.abs(steps)).min(axis=1)
    sides = (outer[:, 2:] - outer[:, :2]).min(axis=1)
    # Beyond a large group, a stub need only be as long as a few of its nodes are high.
    beyond = _STUB_LENGTH * np.minimum(sides, 4 * (boxes[nodes, 2:] - boxes[nodes, :2]).min(axis=1))
    return np.hstack([starts, starts + steps * (to_edge + beyond)[:, None]])
