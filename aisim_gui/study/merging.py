"""Joining a user's unsaved edits with what another program wrote to the same file."""

from difflib import SequenceMatcher

# difflib is quadratic on a file of many like lines.
_MOST_LINES = 5000


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sets of changes to `base`, or None if they touch the same lines."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    lines, *sides = (content.splitlines(keepends=True) for content in (base, ours, theirs))
    if max(map(len, (lines, *sides))) > _MOST_LINES:
        return None
    hunks = {
        (start, end, tuple(side[first:last]))
        for side in sides
        for tag, start, end, first, last in SequenceMatcher(None, lines, side).get_opcodes()
        if tag != "equal"
    }
    whole: list[bytes] = []
    reached, began = 0, -1
    for start, end, new in sorted(hunks):
        if start < reached or start == began:
            return None
        whole += (*lines[reached:start], *new)
        reached, began = end, start
    return b"".join(whole + lines[reached:])
