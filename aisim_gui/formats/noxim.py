"""Reads Noxim's traffic tables, whose lines are `src dst [pir [por [t_on [t_off [t_period]]]]]`."""

import re
from typing import NamedTuple

from aisim_gui.formats.source import Source
from aisim_gui.spec.core.errors import Problems
from aisim_gui.spec.core.units import Quantity

ALWAYS = 2**62
_DEFAULT_PIR = 0.01  # Noxim's default packet_injection_rate
_COMMENT = re.compile(r"(?m)(?:%|#|//).*")
_FIRST_ROW = re.compile(r"\s*\d+[ \t]+\d+(?:[ \t]+[-+.,\deE]+)*[ \t]*(?:\n|$)")
_WHOLE, _CHANCE = Quantity(whole=True, largest=10**15), Quantity(largest=1)
_COLUMNS = {
    "src": _WHOLE,
    "dst": _WHOLE,
    "pir": _CHANCE,
    "por": _CHANCE,
    "t_on": _WHOLE,
    "t_off": _WHOLE,
    "t_period": _WHOLE,
}


class Flow(NamedTuple):
    """One line. `pir` is the chance of a packet in a cycle, and `por` replaces it just after the source has sent one.

    The flow is active while t_on < cycle % t_period < t_off.
    """

    src: int
    dst: int
    pir: float
    por: float
    t_on: int = -1
    t_off: int = ALWAYS
    t_period: int = ALWAYS


def recognises(head: str) -> bool:
    return bool(_FIRST_ROW.match(_COMMENT.sub("", head)))


def read_flows(source: Source, senders: int) -> list[Flow]:
    """Read the table for a chip with this many senders. Raises InputError."""
    flows, problems = [], Problems()
    for line, text in enumerate(source.lines(), start=1):
        if words := _COMMENT.sub("", text).split():
            with problems.gathered():
                flows.append(_flow(source, line, words, senders))
    problems.raise_if_any()
    if not any(flow.pir for flow in flows):
        raise source.error(1, "no line has a pir above 0, so there is no traffic")
    return flows


def _flow(source: Source, line: int, words: list[str], senders: int) -> Flow:
    if not 2 <= len(words) <= len(_COLUMNS):
        raise source.error(line, f"expected 2 to 7 numbers ({' '.join(_COLUMNS)}), found {len(words)}")
    numbers = []
    for word, (key, quantity) in zip(words, _COLUMNS.items(), strict=False):
        try:
            numbers.append(quantity(word.replace(",", ".") if quantity is _CHANCE else word))
        except ValueError as error:
            raise source.error(line, str(error), key) from None
    pir, por, *_ = *numbers[2:4], *[numbers[2] if numbers[2:] else _DEFAULT_PIR] * 2
    flow = Flow(int(numbers[0]), int(numbers[1]), pir, por, *map(int, numbers[4:]))
    for key, node in (("src", flow.src), ("dst", flow.dst)):
        if node >= senders:
            raise source.error(line, f"there is no node {node}; this chip's senders are 0 to {senders - 1}", key)
    if flow.t_off <= flow.t_on:
        raise source.error(line, "must be later than t_on", "t_off")
    if flow.t_period < flow.t_off:
        raise source.error(line, "must be at least t_off", "t_period")
    return flow
