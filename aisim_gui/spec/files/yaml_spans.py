"""Where the members of YAML and JSON collections stand in their text, and rebuilding a collection around them."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_SURROGATE = re.compile(r"\\u[dD](?=[89a-fA-F])")
_REMARK = re.compile(r"([ \t]+#.*)?[ \t]*(?=\n|\Z)")
_FIRST_COMMA = re.compile(r"\A((?:\s|#.*)*+),")
_DASH = re.compile(r"(?m)^ *+-(?=\s)")
_QUOTED_OR_COMMENT = re.compile(r"""(?<!\w)"(?:[^"\\]|\\.)*"|(?<!\w)'[^']*'|(?<=\s)(#.*)""")
_DEPTH_OF_ITEMS = 2


@dataclass(slots=True)
class Span:
    """A value in the text. The `members` of a mapping are its keys and values in turn."""

    start: int
    end: int
    scalar: str | None = None
    is_flow: bool = False
    shares: bool = False  # it has an anchor or an alias in it
    members: list["Span"] = field(default_factory=list)

    def pairs(self) -> dict[str | None, tuple["Span", "Span"]]:
        return {key.scalar: (key, value) for key, value in zip(self.members[::2], self.members[1::2], strict=True)}


def spans_of(text: str, opened: Container[int]) -> Span:
    """Parse valid text with plain line ends. Of a top-level list's items, only those `opened` keep their members."""
    line_starts = [0, *(found.end() for found in _LINE_BREAK.finditer(text)), len(text)]
    # The parser refuses JSON's escapes for half a character. These stand-ins are as long.
    events: Iterator[Any] = iter(yaml.CSafeLoader(_SURROGATE.sub(r"\\u0", text)).get_event, None)

    def at(mark: Any) -> int:
        return int(line_starts[mark.line] + mark.column)

    def span_of(event: Any, depth: int) -> Span:
        span = Span(at(event.start_mark), at(event.end_mark), getattr(event, "value", None), shares=bool(event.anchor))
        if not isinstance(event, yaml.CollectionStartEvent):
            span.end = span.start + len(text[span.start : span.end].rstrip())  # a block of text ends with its line
            return span
        span.is_flow, items = bool(event.flow_style), 0
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            member = span_of(event, depth + 1)
            span.end, span.shares = member.end, span.shares or member.shares
            if depth + 1 == _DEPTH_OF_ITEMS and member.members:
                member.members, items = member.members if items in opened else [], items + 1
            span.members.append(member)
        span.end = at(event.end_mark) if span.is_flow else span.end
        return span

    return span_of(next(event for event in events if isinstance(event, yaml.MappingStartEvent)), 0)


def items_of(text: str, sequence: Span, after: int) -> list[Span]:
    """The mappings in a list that starts past `after`. A block is widened to hold its dash and its last remark."""
    items = []
    for item in sequence.members:
        dash = None if sequence.is_flow else _DASH.search(text, after, item.start + 1)
        if item.scalar is None:
            end = item.end if item.is_flow else line_end(text, item.end)
            items.append(Span(dash.end() - 1 if dash else item.start, end, is_flow=item.is_flow))
        after = item.end
    return items


def indent_at(text: str, position: int) -> str:
    """Spaces, and any tabs, as wide as what stands before this position on its line."""
    return re.sub(r"[^\t]", " ", text[text.rfind("\n", 0, position) + 1 : position])


def has_comments(text: str) -> bool:
    return "#" in text and any(_QUOTED_OR_COMMENT.findall(f" {text}"))


def with_comments_of(text: str, start: int, end: int, new: str) -> str:
    """Text to replace a member with. Any comments inside the member move above it."""
    comments = filter(None, _QUOTED_OR_COMMENT.findall(text, start, end))
    return "".join(f"{comment}\n{indent_at(text, start)}" for comment in comments) + new


def rebuilt(
    text: str, old: Sequence[tuple[int, int]], new: Sequence[tuple[int | None, str]], is_flow: bool
) -> tuple[int, int, str]:
    """Replace the members of a collection, and give the range of the text to replace and its replacement.

    `old` has the range of each member. `new` has each member's text, after its position in `old` if it had one.
    Comments between members stay. A remark at the end of a member's last line goes wherever that member goes.
    """
    ends, remarks = [], []
    leads = [""]
    for (_, end), following in zip(old, [*(start for start, _ in old[1:]), None], strict=True):
        gap = text[end : following or line_end(text, end)]
        gap = _FIRST_COMMA.sub(r"\1", gap) if is_flow else gap
        found = _REMARK.match(gap) if "\n" in gap or following is None else None
        remarks.append(found[0] if found else "")
        leads.append(gap.removeprefix(remarks[-1]))
        ends.append(line_end(text, end) if found else end)
    new_line = "\n" + indent_at(text, old[-1][0])
    starts_line = text[text.rfind("\n", 0, old[-1][0]) + 1 : old[-1][0]].isspace()
    usual_lead = new_line if starts_line or not is_flow else " "
    pieces: list[str] = []
    kept, done, in_comment = {was for was, _ in new}, 0, False
    for position, (was, member) in enumerate([*new, (len(old), "")]):
        while done < len(old) and (done not in kept if was is None else done < was):
            if "#" in (comments := leads[done].rpartition("\n")[0]):
                pieces.append(comments)
                in_comment = True
            done += 1
        if was == len(old):
            break
        lead, remark = leads[done] if was and was == done else usual_lead, "" if was is None else remarks[was]
        done += was == done
        comma = "," * (is_flow and position < len(new) - 1)
        pieces += new_line if in_comment and not lead.startswith("\n") else "", lead, member, comma, remark
        in_comment = "#" in remark
    must_end_line = in_comment and ends[-1] != line_end(text, old[-1][1])
    return old[0][0], ends[-1], "".join(pieces).lstrip() + new_line * must_end_line


def line_end(text: str, position: int) -> int:
    return len(text) if (end := text.find("\n", position)) < 0 else end
