from collections.abc import Iterator

from prparty.domain.changes import added_count
from prparty.domain.folders import folder_of
from prparty.search.analysis.testing.reach import (
    NewFunction,
    added_functions,
    known_tests,
    module_name,
    new_functions,
    with_their_tests,
)
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.complexity import complexity
from prparty.syntax.languages import CODE, is_test_path, language_of

_SHORTEST = 5  # lines
_LONGEST_QUOTE = 10  # lines
_SMALL_PROJECT = 20  # source files, too few to show which folders are tested by custom
_NOT_UNIT_TESTED = ("migrations/", "migrate/", "scripts/", "examples/", "docs/", "tools/", "cmd/", ".stories.")


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    # Tests can reach code in ways that don't show, so a change that brings any has the benefit of the doubt.
    if any(is_test_path(path) and added_count(file.source) for path, file in change.files.items()):
        return
    searched = set(files)
    wanting = [new for new in change.shared(new_functions) if new.file in searched and _needs_a_test(new)]
    untested = [new for new in with_their_tests(change, wanting) if not new.tests]
    expected = {file: _is_tested_by_custom(file) for file in {new.file for new in untested}}
    untested = [new for new in untested if expected[new.file]]
    if not untested:
        return
    worst = max(untested, key=lambda new: complexity(new.function).paths)
    others = ", ".join(f"`{new.name}`" for new in untested[:4] if new is not worst)
    first, last = worst.span
    yield Hit(
        (first, last) if last - first < _LONGEST_QUOTE else first,
        title=f"`{worst.name}` is new and has no test",
        explanation=f"The change adds no test, and none of this file's tests reaches `{worst.name}`, so the suite "
        "will still pass when it breaks." + (f" The same goes for {others}." if others else ""),
        fix=f"Add a test that calls `{worst.name}` with ordinary input, with empty input and with a failure.",
        path=worst.file.path,
    )


def _needs_a_test(new: NewFunction) -> bool:
    first, last = new.span
    return (
        new.is_public
        and last - first + 1 >= _SHORTEST
        and not any(part in new.file.path for part in _NOT_UNIT_TESTED)
        and not _overrides(new)
        and _has_logic(new)
        and not new.file.after.document.nodes("jsx_element", "jsx_self_closing_element", within=new.function.node)
    )


def _has_logic(new: NewFunction) -> bool:
    """One guard on a plain call is not worth a remark."""
    document, grammar = new.file.after.document, new.function.grammar
    loops = document.nodes(*grammar.loops, *grammar.comprehensions, within=new.function.node)
    return bool(loops) or complexity(new.function).paths > 2 or new.function.node.text().count("await ") > 1


def _overrides(new: NewFunction) -> bool:
    """A framework calls such a method, so a test can reach it without naming it."""
    text = new.function.node.text()
    return "@Override" in text or "super(" in text or "super." in text


def _is_tested_by_custom(file: FileChange) -> bool:
    """Whether this project would test the file: it tests the file's other functions, or most of its neighbours."""
    change = file.change
    names = {function.name for function in file.after.document.functions}
    for path, text in change.shared(known_tests).items():
        if path in change.related and file.path in change.related[path].for_paths and names & identifiers_in(text):
            return True
    sources, tested = change.shared(_sources_and_tested_modules)
    if len(sources) <= _SMALL_PROJECT:
        return bool(tested)
    folder = folder_of(file.path)
    neighbours = [path for path in sources if folder_of(path) == folder and path != file.path]
    return sum(module_name(path) in tested for path in neighbours) * 2 > len(neighbours)


def _sources_and_tested_modules(change: WholeChange) -> tuple[list[str], set[str]]:
    code = [path for path in change.paths if language_of(path) in CODE]
    return [path for path in code if not is_test_path(path)], {module_name(p) for p in code if is_test_path(p)}


_CART = "def count(items):\n    return len(items)\n"
_TOTAL = """

def total(items):
    amount = 0
    for item in items:
        amount += item.price * item.quantity
    return amount
"""
_TESTS = {"tests/test_cart.py": "from cart import count\n\ndef test_count():\n    assert count([]) == 0\n"}

RULE = Rule(
    id="untested-code",
    kind="tests/coverage",
    severity="medium",
    about="""A change adds a public function with some logic, and no test.

    Nothing will notice when the function breaks. The rule speaks once for a change, and only where the project tests
    that file or most of its neighbours. It leaves alone moved code, components, scripts, migrations, and any change
    that adds to a test file.""",
    check=AllFiles(check, digest=added_functions),
    languages=CODE,
    whole_files=True,
    fires=(Example("cart.py", _CART + _TOTAL, before=_CART, unchanged=_TESTS),),
    near_misses=(
        Example("cart.py", _CART + _TOTAL, before=_CART),
        Example("cart.py", _CART + _TOTAL, before=_CART + _TOTAL.replace("total", "add_up"), unchanged=_TESTS),
        Example("cart.py", _CART + _TOTAL.replace("total", "_total"), before=_CART, unchanged=_TESTS),
    ),
)
