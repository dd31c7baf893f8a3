"""Objects that a Python module uses and never binds. Either a loader gives it them, or an import is missing."""

import sys

from prparty.domain.patterns import regex

_RECEIVER = regex(r"(?m)^[^#\n]{0,200}?(?<![\w.])([a-z]\w++)\.\w++\(")
_BOUND = regex(r"\b(?:import|as|for|def|lambda) (\w+)|(?<![\w.])(\w++)(?: ?[:=,)]| in |$|\n)")


def unbound_objects(text: str, within: str | None = None) -> set[str]:
    """A quick guess from the text, of those whose methods are called in it, or `within` a part of it."""
    used = set(_RECEIVER.findall(text if within is None else within)) - sys.stdlib_module_names - {"self"}
    if not used or "import *" in text:
        return set()
    return used - {first or second for first, second in _BOUND.findall(text)}
