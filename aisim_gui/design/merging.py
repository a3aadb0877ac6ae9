"""A three-way merge of the user's unsaved edits with another program's changes to the same file."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from aisim_gui.spec.files.text import decode_text, encode_like

# difflib can be quadratic, so longer ranges are first split at a line that occurs once in both versions.
_MAX_DIFF_LINES = 200

Hunk = tuple[int, int, tuple[str, ...]]


def merged(base: bytes, ours: bytes, theirs: bytes, file: str) -> bytes | None:
    """Apply both sets of changes to `base`, or return None if they conflict. Raises InputError for a non-text file."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    lines, *sides = (
        decode_text(content, file).replace("\r\n", "\n").replace("\r", "\n").splitlines(keepends=True)
        for content in (base, ours, theirs)
    )
    whole: list[str] = []
    reached, began = 0, -1
    for start, end, new in sorted({hunk for side in sides for hunk in _hunks(lines, side)}):
        if start < reached or start == began:
            return None
        whole += (*lines[reached:start], *new)
        reached, began = end, start
    return encode_like("".join(whole + lines[reached:]), theirs)


def _hunks(old: list[str], new: list[str], first: int = 0) -> Iterator[Hunk]:
    """Yield each range of `old` that differs in `new`, with its replacement lines. Lines are numbered from `first`."""
    if old == new:
        return
    if len(old) > _MAX_DIFF_LINES:
        in_old, in_new = Counter(old), Counter(new)
        if shared := [at for at, line in enumerate(old) if in_old[line] == in_new[line] == 1]:
            cut = shared[len(shared) // 2]
            new_cut = new.index(old[cut])
            yield from _hunks(old[:cut], new[:new_cut], first)
            yield from _hunks(old[cut + 1 :], new[new_cut + 1 :], first + cut + 1)
            return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield first + start, first + end, tuple(new[new_start:new_end])
