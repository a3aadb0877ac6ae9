"""XML as elements that remember their lines. Entities are never expanded: a file that could declare any is refused."""

import re
from collections.abc import Callable
from typing import TypeVar, cast
from xml.etree import ElementTree
from xml.parsers import expat

from aisim_gui.formats.source import Source
from aisim_gui.spec.core.record import MAX_NESTING

ValueT = TypeVar("ValueT")


class Element(ElementTree.Element):
    line = 0

    def each(self, *tags: str) -> list["Element"]:
        """The children with one of these tags."""
        return [cast(Element, child) for child in self if child.tag in tags]


def has_root(head: str, tag: str) -> bool:
    """Whether this is XML with such an element. Text above it counts too, so that `parse_xml` can point at that."""
    start = "" if head.lstrip().startswith("<") else r"^[ \t]*"
    return bool(re.search(rf"(?m){start}<(?:!DOCTYPE |\w+:)?{tag}[\s>/]", head))


def parse_xml(source: Source, root_tag: str) -> Element:
    # A paste often starts with blank space, which XML allows only where no declaration follows.
    text = source.text.lstrip()
    skipped_lines = source.text.count("\n", 0, len(source.text) - len(text))
    parser, builder = expat.ParserCreate(namespace_separator="}"), ElementTree.TreeBuilder(element_factory=Element)
    depth = 0

    def line() -> int:
        return parser.CurrentLineNumber + skipped_lines

    def qualified(tag: str) -> str:
        return "{" + tag if "}" in tag else tag

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if (depth := depth + 1) > MAX_NESTING:
            raise source.error(line(), f"nested deeper than the limit of {MAX_NESTING} levels")
        if depth == 1 and (found := tag.rpartition("}")[2]) != root_tag:
            raise source.error(line(), f"expected <{root_tag}> as the outermost element, found <{found[:80]}>")
        cast(Element, builder.start(qualified(tag), attributes)).line = line()

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(qualified(tag))

    def refuse_doctype(*_: object) -> None:
        raise source.error(line(), "a DOCTYPE can declare entities, which are never expanded; remove it")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse_doctype
    try:
        parser.Parse(text, True)  # given text, expat ignores the declared encoding
    except expat.ExpatError as error:
        cause = f"not valid XML: {expat.ErrorString(error.code)}"
        if not source.head().lstrip().startswith("<"):
            cause += "; remove the text above the first tag"
        elif depth and error.lineno > text.rstrip().count("\n"):
            cause += "; the file may be cut short"
        raise source.error(error.lineno + skipped_lines, cause) from None
    return cast(Element, builder.close())


def attribute(source: Source, element: Element, key: str, read: Callable[[str], ValueT], default: str = "") -> ValueT:
    """An attribute as `read` gives it. Without a default, it is required."""
    if not (text := element.get(key, "").strip() or default):
        raise source.error(element.line, "is required", key)
    try:
        return read(text)
    except ValueError as error:
        raise source.error(element.line, str(error), key) from None
