"""An XML parser that records each element's line. It refuses a DOCTYPE, so entities are never expanded."""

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
        """Return the children that have any of these tags."""
        return [cast(Element, child) for child in self if child.tag in tags]


def has_root(head: str, tag: str) -> bool:
    """Test whether the head is XML that contains `tag`.

    XML with stray text above it also passes, so that `parse_xml` can report that text.
    """
    start = "" if head.lstrip().startswith("<") else r"^[ \t]*"
    return bool(re.search(rf"(?m){start}<(?:!DOCTYPE |\w+:)?{tag}[\s>/]", head))


def parse_xml(source: Source, root_tag: str) -> Element:
    # Pasted text often starts with whitespace, which XML does not allow before a declaration.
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
        raise source.error(line(), "a DOCTYPE can declare entities, which aisim never expands; remove the DOCTYPE")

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
    """Parse an attribute with `read`. The attribute is required unless it has a default."""
    if not (text := element.get(key, "").strip() or default):
        raise source.error(element.line, "is required", key)
    try:
        return read(text)
    except ValueError as error:
        raise source.error(element.line, str(error), key) from None
