"""Matching a model's module names against the patterns that quantised checkpoints list."""

import fnmatch
import re
from collections.abc import Iterable
from itertools import combinations

from aisim_gui.spec.core.errors import quoted

# transformers accepts regular expressions without a prefix. No glob or module name contains these characters.
_BARE_REGEX = re.compile(r"^\.\*|[\\^$|(+]")
_PART_BOUNDARY = r"(?:(?<=\.)|(?=\.|$))"
_WILDCARD = re.compile(r"[*?[]")
_NUMBERED_EXPERT = re.compile(r"experts\W*[\d\[?]")


class ModulePatterns:
    """A set of patterns for module names.

    A pattern is a regular expression after `re:`, a glob, or whole dot-separated parts of a name. So `model.layers.1`
    matches all of layer 1 and none of layer 10, and `gate` does not match `gate_proj`. Raises ValueError for an invalid
    regular expression.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._names: set[str] = set()
        globs = []
        self._regexes: list[re.Pattern[str]] = []
        self.tells_experts_apart = False
        for pattern in patterns:
            self.tells_experts_apart |= bool(_NUMBERED_EXPERT.search(pattern))
            name = pattern.removesuffix(".weight").strip(". ")
            if pattern.startswith("re:"):
                self._regexes.append(_compile_regex(pattern.removeprefix("re:"), pattern))
            elif _BARE_REGEX.search(pattern):
                self._regexes.append(_compile_regex(f"(?:{pattern}){_PART_BOUNDARY}", pattern))
            elif _WILDCARD.search(name):
                globs.append(name)
            else:
                self._names.add(name)
        # A checkpoint may list a glob for each layer, so a glob is tried only on names that hold its leading text.
        self._globs = [(_WILDCARD.split(glob)[0], re.compile(fnmatch.translate(f"*.{glob}.*"))) for glob in globs]

    def match(self, module: str) -> bool:
        parts = module.split(".")
        runs = (".".join(parts[first:end]) for first, end in combinations(range(len(parts) + 1), 2))
        return (
            (bool(self._names) and not self._names.isdisjoint(runs))
            or any(glob.match(f".{module}.") for start, glob in self._globs if start in module)
            or any(regex.match(module) for regex in self._regexes)
        )


def _compile_regex(regex: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(regex)
    except (re.error, OverflowError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise ValueError(f"{quoted(pattern)} is no regular expression ({cause}); correct or remove it") from None
