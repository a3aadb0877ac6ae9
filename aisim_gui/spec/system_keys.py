"""Warnings about keys of a system file that look misspelt or misplaced.

The format belongs to aiconfigurator, so unknown keys are accepted. Without a warning, a typo would go unnoticed.
"""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.core.validation import record_in

_MIN_SIMILARITY = 0.75
_SYNONYMS = {
    "bandwidth": "bw",
    "memory": "mem",
    "hbm": "mem",
    "vram": "mem",
    "size": "capacity",
    "tdp": "power",
    "delay": "latency",
    "nvlink": "intra_node",
    "nic": "inter_node",
}


def stray_keys(document: Record, known: Mapping[str, Sequence[str]]) -> Iterator[InputError]:
    """Yield a warning for each unknown key that resembles a key which the file omits.

    `known` maps each section's name to its keys. The name of the top level is empty.
    """
    sections = {name: record_in(document, name) for name in known if name}
    section_of_omitted = {key: name for name in sections for key in known[name] if sections[name].get(key) is None}
    section_of_omitted |= {name: "" for name in sections if name not in document}
    for name, written in ({"": document} | sections).items():
        for key, value in written.items():
            if key in known[name] or (name and value is None):
                continue
            # Compute rates whose names differ in their digits, such as fp16 and fp8, are different parameters.
            candidates = [each for each in section_of_omitted if "flops" not in each or _digits(each) == _digits(key)]
            translated = "_".join(_SYNONYMS.get(word, word) for word in re.split(r"[\W_]+", key.lower()))
            for meant in difflib.get_close_matches(translated, candidates, n=1, cutoff=_MIN_SIMILARITY):
                home = section_of_omitted[meant]
                where = "" if home == name else f" under {home}" if home else " at the top"
                yield written.error(key, f"is not used; did you mean {meant!r}{where}?")


def _digits(key: str) -> list[str]:
    return re.findall(r"\d+", key)
