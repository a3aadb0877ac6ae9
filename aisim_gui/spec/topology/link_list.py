"""A topology's links while changes are applied. Finding, changing or removing a named link takes constant time."""

from collections.abc import Iterable
from functools import cached_property

from aisim_gui.spec.topology.topology import Link, is_glob, matching


class LinkList:
    """`links` holds the links in order, by number. A link keeps its number when others are removed."""

    def __init__(self, links: Iterable[Link]) -> None:
        self.links = dict(enumerate(links))
        self._next_number = len(self.links)
        self._parallel: dict[str, list[int]] = {}  # the links that have an id, by their name without it

    @cached_property
    def by_name(self) -> dict[str, int]:
        return {name: number for number in self.links for name in self._names_indexed(number)}

    def named(self, name: str) -> list[int]:
        """Return the numbers of the links of this name. A name without a #id stands for all the parallel links."""
        numbers = {self.by_name.get(name, -1), *self._parallel.get(name, ())}
        return sorted(number for number in numbers if number in self.links)

    def matching(self, target: str) -> list[int]:
        """Return the same as `named`, for a target that may be a glob."""
        if not is_glob(target):
            return self.named(target)
        names = matching(target, self.by_name) + matching(f"{target}#*", self.by_name)
        return sorted({self.by_name[name] for name in names})

    def add(self, link: Link) -> None:
        by_name, number = self.by_name, self._next_number
        self.links[number], self._next_number = link, number + 1
        by_name.update(dict.fromkeys(self._names_indexed(number), number))

    def remove(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            link = self.links.pop(number)
            if "by_name" in vars(self):  # removing a node needs no index
                for _, _, name in link.directions():
                    self.by_name.pop(name, None)

    def _names_indexed(self, number: int) -> list[str]:
        """Return a link's names, and note it among the parallel links if it has an id."""
        link = self.links[number]
        directions = link.directions()
        if link.spec.id is not None:
            for start, end, _ in directions:
                self._parallel.setdefault(f"{start}->{end}", []).append(number)
        return [name for _, _, name in directions]
