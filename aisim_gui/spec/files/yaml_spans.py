"""Finding the members of YAML and JSON collections in their text, and rewriting a collection's members in place."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_SURROGATE = re.compile(r"\\u[dD](?=[89a-fA-F])")
_TRAILING_COMMENT = re.compile(r"([ \t]+#.*)?[ \t]*(?=\n|\Z)")
_FIRST_COMMA = re.compile(r"\A((?:\s|#.*)*+),")
_DASH = re.compile(r"(?m)^ *+-(?=\s)")
_QUOTED_OR_COMMENT = re.compile(r"""(?<!\w)"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|(?<=\s)(#.*)""")
_DEPTH_OF_ITEMS = 2


@dataclass(slots=True)
class Span:
    """The range of a value in the text. The `members` of a mapping are its keys and values, alternating."""

    start: int
    end: int
    scalar: str | None = None
    is_flow: bool = False
    uses_anchors: bool = False  # the value contains an anchor or an alias
    members: list["Span"] = field(default_factory=list)

    def pairs(self) -> dict[str | None, tuple["Span", "Span"]]:
        return {key.scalar: (key, value) for key, value in zip(self.members[::2], self.members[1::2], strict=True)}


def spans_of(text: str, opened: Container[int]) -> Span:
    """Parse valid text that has LF line ends into spans.

    To save memory, an item of a top-level list gets its `members` only if its index is in `opened`.
    """
    line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(text)), len(text)]
    # The parser rejects JSON's surrogate escapes. The replacements have the same length, so the offsets stay valid.
    events: Iterator[Any] = iter(yaml.CSafeLoader(_SURROGATE.sub(r"\\u0", text)).get_event, None)

    def at(mark: Any) -> int:
        return int(line_starts[mark.line] + mark.column)

    def span_of(event: Any, depth: int) -> Span:
        span = Span(
            at(event.start_mark), at(event.end_mark), getattr(event, "value", None), uses_anchors=bool(event.anchor)
        )
        if not isinstance(event, yaml.CollectionStartEvent):
            span.end = span.start + len(text[span.start : span.end].rstrip())  # exclude a block scalar's last line end
            return span
        span.is_flow, items = bool(event.flow_style), 0
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            member = span_of(event, depth + 1)
            span.end, span.uses_anchors = member.end, span.uses_anchors or member.uses_anchors
            if depth + 1 == _DEPTH_OF_ITEMS and member.members:
                member.members, items = member.members if items in opened else [], items + 1
            span.members.append(member)
        span.end = at(event.end_mark) if span.is_flow else span.end
        return span

    return span_of(next(event for event in events if isinstance(event, yaml.MappingStartEvent)), 0)


def items_of(text: str, sequence: Span, after: int) -> list[Span]:
    """Return the spans of the mappings in a list that starts beyond the offset `after`.

    A span in a block list includes the item's dash. A block mapping's span also includes its last line's comment.
    """
    return [
        Span(start, item.end if item.is_flow else line_end(text, item.end), is_flow=item.is_flow)
        for item, start in zip(sequence.members, item_starts(text, sequence, after), strict=True)
        if item.scalar is None
    ]


def item_starts(text: str, sequence: Span, after: int) -> Iterator[int]:
    """Yield the offset of each item of a list that starts beyond `after`. A block list's item starts at its dash."""
    for item in sequence.members:
        dash = None if sequence.is_flow else _DASH.search(text, after, item.start + 1)
        yield dash.end() - 1 if dash else item.start
        after = item.end


def indent_at(text: str, position: int) -> str:
    """Return whitespace that is as wide as the text before `position` on its line. Tabs stay tabs."""
    return re.sub(r"[^\t]", " ", text[text.rfind("\n", 0, position) + 1 : position])


def has_comments(text: str) -> bool:
    return "#" in text and any(_QUOTED_OR_COMMENT.findall(f" {text}"))


def comments_in(text: str, start: int, end: int) -> list[str]:
    return list(filter(None, _QUOTED_OR_COMMENT.findall(text, start, end)))


def with_comments_of(text: str, start: int, end: int, new: str) -> str:
    """Prefix `new` with the comments in `text[start:end]`, so that replacing that range loses no comment."""
    return "".join(f"{comment}\n{indent_at(text, start)}" for comment in comments_in(text, start, end)) + new


def rebuilt(
    text: str, old: Sequence[tuple[int, int]], new: Sequence[tuple[int | None, str]], is_flow: bool
) -> tuple[int, int, str]:
    """Replace the members of a collection. Return the start and end of the text to replace, and the new text.

    `old` has the range of each old member. `new` has a pair for each new member: its index in `old` or None, and its
    text. Comments between members stay. A comment at the end of a member's last line moves with that member.
    """
    # Split the text between two members into the first member's trailing comment and the second member's lead.
    ends, trailers = [], []
    leads = [""]
    for (_, end), following in zip(old, [*(start for start, _ in old[1:]), None], strict=True):
        gap = text[end : following or line_end(text, end)]
        gap = _FIRST_COMMA.sub(r"\1", gap) if is_flow else gap
        found = _TRAILING_COMMENT.match(gap) if "\n" in gap or following is None else None
        trailers.append(found[0] if found else "")
        leads.append(gap.removeprefix(trailers[-1]))
        ends.append(line_end(text, end) if found else end)
    new_line = "\n" + indent_at(text, old[-1][0])
    starts_line = text[text.rfind("\n", 0, old[-1][0]) + 1 : old[-1][0]].isspace()
    usual_lead = new_line if starts_line or not is_flow else " "
    pieces: list[str] = []
    kept, done, in_comment = {old_index for old_index, _ in new}, 0, False
    for position, (old_index, member) in enumerate([*new, (len(old), "")]):
        # Keep the comments above the old members that were removed before this member.
        while done < len(old) and (done not in kept if old_index is None else done < old_index):
            if "#" in (comments := leads[done].rpartition("\n")[0]):
                pieces.append(comments)
                in_comment = True
            done += 1
        if old_index == len(old):
            break
        lead = leads[done] if old_index and old_index == done else usual_lead
        trailer = "" if old_index is None else trailers[old_index]
        done += old_index == done
        comma = "," * (is_flow and position < len(new) - 1)
        pieces += new_line if in_comment and not lead.startswith("\n") else "", lead, member, comma, trailer
        in_comment = "#" in trailer
    must_end_line = in_comment and ends[-1] != line_end(text, old[-1][1])
    return old[0][0], ends[-1], "".join(pieces).lstrip() + new_line * must_end_line


def line_end(text: str, position: int) -> int:
    return len(text) if (end := text.find("\n", position)) < 0 else end
