"""Which changed functions the tests lead to, judged by names and routes. No test is run."""

import re
from collections import defaultdict
from functools import cached_property

from prparty.search.analysis.reach import known_tests, new_functions
from prparty.search.analysis.wording import identifiers_in
from prparty.search.engine.subjects import WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.v1.change_pb2 import Change

# These run without being named, whenever their class is used.
_IMPLICIT = r"__\w+__|constructor|initialize"


class Reach:
    def __init__(self, change: Change) -> None:
        self._change = WholeChange(change)

    def includes(self, path: str, function: Function) -> bool:
        return _known_as(function) in self._names or (path, function.span) in self._new_and_reached

    @cached_property
    def _new_and_reached(self) -> set[tuple[str, tuple[int, int]]]:
        """This adds the handlers whose route a test requests."""
        return {(each.file.path, each.span) for each in new_functions(self._change) if each.tests}

    @cached_property
    def _names(self) -> set[str]:
        """Those in the tests, and those that the changed files' functions lead on to."""
        reached = {name for text in self._change.shared(known_tests).values() for name in identifiers_in(text)}
        by_name: defaultdict[str, list[Function]] = defaultdict(list)
        for path, file in self._change.files.items():
            if reached and language_of(path) in CODE and not is_test_path(path):
                for function in file.after.document.functions:
                    by_name[_known_as(function)].append(function)
        pending = list(reached & by_name.keys())
        while pending:
            for function in by_name.pop(pending.pop(), []):
                names = identifiers_in(function.node.text()) - reached
                reached |= names
                pending += names
        return reached


def _known_as(function: Function) -> str:
    return function.owner if re.fullmatch(_IMPLICIT, function.name) else function.name
