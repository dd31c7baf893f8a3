"""Which changed functions the tests lead to, judged by names and routes. No test is run."""

import re
from functools import cached_property

from prparty.search.analysis.testing.reach import known_tests, new_functions, tests_by_name, with_their_tests
from prparty.search.analysis.text.wording import identifiers_in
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
        if _is_option(function):  # no test names it, but it runs with the rest of its file
            return path in self._reached_files
        return function.name in self._names or (path, function.span) in self._new_and_reached

    @cached_property
    def _reached_files(self) -> set[str]:
        return {path for path, _ in self._new_and_reached} | {
            path
            for path, file in self._change.files.items()
            if language_of(path) in CODE and any(each.name in self._names for each in file.after.document.functions)
        }

    @cached_property
    def _new_and_reached(self) -> set[tuple[str, tuple[int, int]]]:
        """This adds the handlers whose route a test requests."""
        added = with_their_tests(self._change, new_functions(self._change))
        return {(each.file.path, each.span) for each in added if each.tests}

    @cached_property
    def _names(self) -> set[str]:
        functions = [
            function
            for path, file in self._change.files.items()
            if language_of(path) in CODE and not is_test_path(path)
            for function in file.after.document.functions
        ]
        text = "\n".join(self._change.shared(known_tests).values())
        named = identifiers_in(text)
        named |= {each.name for each in functions if each.owner in named and re.fullmatch(_IMPLICIT, each.name)}
        return set(tests_by_name({"": " ".join(named)}, functions))


def _is_option(function: Function) -> bool:
    """A callback in an object that is passed to a call, as in `storage({ filename: () => … })`."""
    return [node.kind() for node in function.node.ancestors()[:3]] == ["pair", "object", "arguments"]
