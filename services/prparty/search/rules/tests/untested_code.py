from collections import Counter
from collections.abc import Iterator

from prparty.domain.changes import added_count
from prparty.domain.folders import folder_of, stem_of
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import added_names
from prparty.search.analysis.edits.hunks import code_lines
from prparty.search.analysis.testing.reach import (
    NewFunction,
    added_functions,
    is_exported,
    known_tests,
    module_name,
    new_functions,
    own_tests,
    with_their_tests,
)
from prparty.search.analysis.text.wording import IDENTIFIER, identifiers_in, stems_in, words_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.complexity import complexity
from prparty.syntax.languages import CODE, is_test_path, language_of

_SHORTEST = 5  # lines
_LONGEST_QUOTE = 10  # lines
_LONGEST_ASIDE = 15  # lines added to a test file; more are most likely there for the new code
_SMALL_PROJECT = 20  # source files, too few to show which folders are tested by custom
_FEWEST_NEIGHBOURS = 3  # tested files of its folder, or tested functions of its file
_MOST_WORDS = 8  # in a function's name
_TITLE = regex(
    r"""(?m)^[ \t]*(?:(?:async )?def test|func Test|class Test|(?:public )?void |describe[( ]['"`])([^(\n]*)"""
)
_CONSTRUCTORS = {"initialize", "constructor"}
_CALLED = regex(r"(?<!def )(?<!func )(?<!function )\b(\w+)\(")
_NOT_UNIT_TESTED = regex(r"(?:migrations|migrate|scripts|examples|docs|tools|cmd)/|\.stories\.|magefile")


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    searched = set(files)
    wanting = [new for new in change.shared(new_functions) if new.file in searched and _needs_a_test(new)]
    if not wanting or _brings_its_tests(change):
        return
    untested = [new for new in with_their_tests(change, wanting) if not new.tests or _is_passed_over(new)]
    expected = {file: _custom_of_testing(file) for file in {new.file for new in untested}}
    untested = [new for new in untested if expected[new.file]]
    if not untested:
        return
    worst = max(untested, key=lambda new: complexity(new.function).paths)
    others = ", ".join(f"`{new.name}`" for new in untested[:4] if new is not worst)
    first, last = worst.span
    yield Hit(
        (first, last) if last - first < _LONGEST_QUOTE else first,
        title=f"`{worst.name}` is new and has no test of its own",
        explanation=f"{expected[worst.file]}, but no test names `{worst.name}`, so nothing states what it should do."
        + (f" The same goes for {others}." if others else ""),
        fix=f"Add a test of `{worst.name}` with ordinary input, with empty input and with a failure.",
        path=worst.file.path,
    )


def _brings_its_tests(change: WholeChange) -> bool:
    """Tests can reach code in ways that don't show, so any that concern the changed code count."""
    tests = [file for path, file in change.files.items() if is_test_path(path) and added_count(file.source)]
    sources = [file for path, file in change.files.items() if not is_test_path(path) and language_of(path) in CODE]
    subjects = stems_in(" ".join(module_name(file.path) for file in sources))
    names = {new.own_name for new in change.shared(new_functions)} | {stem_of(file.path) for file in sources}
    return any(
        names & identifiers_in(test.added_text)
        or subjects & stems_in(module_name(test.path))
        or added_count(test.source) > _LONGEST_ASIDE
        for test in tests
    )


def _needs_a_test(new: NewFunction) -> bool:
    first, last = new.span
    return (
        new.is_public
        and last - first + 1 >= _SHORTEST
        and not _NOT_UNIT_TESTED.search(new.file.path)
        and not _is_called_unnamed(new)
        and _has_logic(new)
        and (_lacks_a_namesake(new) or not (_replaces_code(new) or _has_a_tested_caller(new)))
        and not new.file.after.document.nodes("jsx_element", "jsx_self_closing_element", within=new.function.node)
    )


def _is_passed_over(new: NewFunction) -> bool:
    """Tests may lead to it, but none names it as they do its siblings."""
    return not new.route and _lacks_a_namesake(new) and new.own_name not in new.file.change.shared(_names_in_tests)


def _names_in_tests(change: WholeChange) -> set[str]:
    return identifiers_in("\n".join(change.shared(known_tests).values()))


def _lacks_a_namesake(new: NewFunction) -> bool:
    """Where each function has a test named after it, the tests of its callers elsewhere are no substitute."""
    is_helper = new.file.shared(added_names)[new.own_name] > 1 + len(new.function.doc[:1])
    return not is_helper and bool(new.file.digest(_test_of_each_function))


def _test_of_each_function(file: FileChange) -> str:
    """The test file that has a test named after most of the file's public functions, if there is one."""
    for path, text in own_tests(file).items():
        names = file.shared(_old_public_names)
        titles = {run for title in _TITLE.findall(text) for run in _runs(words_in(title))}
        count = sum(tuple(words_in(name)) in titles for name in names)
        if count >= _FEWEST_NEIGHBOURS and count * 4 >= len(names) * 3:
            return path
    return ""


def _old_public_names(file: FileChange) -> set[str]:
    return {each.name for each in file.before.document.functions if is_exported(each, file.before)} - _CONSTRUCTORS


def _runs(words: list[str]) -> Iterator[tuple[str, ...]]:
    return (tuple(words[start : start + size]) for start in range(len(words)) for size in range(1, _MOST_WORDS + 1))


def _has_logic(new: NewFunction) -> bool:
    """A plain call is not worth a remark, nor is one that only passes on an error."""
    document, grammar, node = new.file.after.document, new.function.grammar, new.function.node
    loops = document.nodes(*grammar.loops, *grammar.comprehensions, within=node)
    paths = complexity(new.function).paths - node.text().count("err != nil")
    return bool(loops or new.route) or node.text().count("await ") > 1 or paths > (2 if _is_called(new) else 1)


def _is_called(new: NewFunction) -> bool:
    """Tests of its callers may reach it unseen, so it takes more logic to be worth a remark."""
    return new.file.change.shared(_added_names)[new.own_name] > 1


def _replaces_code(new: NewFunction) -> bool:
    """Called in place of code that was there, it is reached by whatever tested that code."""
    return new.own_name in new.file.change.shared(_called_in_rewrites)


def _called_in_rewrites(change: WholeChange) -> set[str]:
    called: set[str] = set()
    for file in change.files.values():
        rewrites = [hunk for hunk in file.source.hunks if hunk.old_count and 0 < hunk.new_count < _SHORTEST]
        lines = dict(file.added) if rewrites else {}
        for hunk in rewrites:
            for number in range(hunk.new_start, hunk.new_start + hunk.new_count):
                called.update(_CALLED.findall(lines[number]))
    return called


def _added_names(change: WholeChange) -> Counter[str]:
    counts: Counter[str] = Counter()
    for file in change.files.values():
        counts.update(IDENTIFIER.findall("\n".join(line for _, line in code_lines(file.added))))
    return counts


def _is_called_unnamed(new: NewFunction) -> bool:
    """The language or a framework calls such a method, so a test can reach it without naming it."""
    text = new.function.declaration.text()
    is_special = new.own_name in _CONSTRUCTORS or new.own_name.startswith(
        ("[", "before_", "after_", "Marshal", "Unmarshal")
    )
    if is_special or new.own_name == (new.function.owner or None) or text.startswith(("@property", "get ")):
        return True
    if new.file.language == "go" and new.function.owner.lstrip("*")[:1].islower():
        return True  # an exported method of a private type serves an interface
    # Nothing marks an override in Python, but a new subclass's method that nothing calls is most likely one.
    heading, source = f"class {new.function.owner}(", new.file.source
    is_new_subclass = heading in source.after and heading not in source.before
    if is_new_subclass and not (new.route or new.function.decorators or _is_called(new)):
        return True
    return "@Override" in text or "super(" in text or "super." in text


def _has_a_tested_caller(new: NewFunction) -> bool:
    """Older code that now calls it, in its own file or in one with tests, may lead a test to it."""
    return new.own_name in new.file.change.shared(_called_by_tested_code)


def _called_by_tested_code(change: WholeChange) -> set[str]:
    _, tested = change.shared(_sources_and_tested_modules)
    files = (file for file in change.files.values() if not file.is_new and module_name(file.path) in tested)
    fresh = {(new.file, line) for new in change.shared(new_functions) for line in range(new.span[0], new.span[1] + 1)}
    lines = (line for file in files for number, line in file.added if (file, number) not in fresh)
    return {name for line in lines for name in _CALLED.findall(line)}


def _custom_of_testing(file: FileChange) -> str:
    """What shows that this project would test a new function of the file, as a clause. Empty if nothing does."""
    if test := file.digest(_test_of_each_function):
        return f"`{test}` has a test named after most functions of this file"
    change, old = file.change, file.before
    names = file.shared(_old_public_names) or {each.name for each in old.document.functions if each.name}
    for path, text in change.shared(known_tests).items():
        is_own = path in change.related and file.path in change.related[path].for_paths
        is_own = is_own and module_name(path) == module_name(file.path)
        if is_own and names and len(names & identifiers_in(text)) * 3 >= len(names) * 2:
            return f"`{path}` tests other functions of this file"
    sources, tested = change.shared(_sources_and_tested_modules)
    others = [module_name(path) for path in sources if path != file.path]
    if len(sources) <= _SMALL_PROJECT and not names:
        is_custom = sum(name in tested for name in others) * 2 > len(others)
        return "Most of the project's files have tests" if is_custom else ""
    # Where the file's other functions go without, so may this one. A name that many files share proves nothing.
    modules = Counter(map(module_name, sources))
    folder = folder_of(file.path)
    neighbours = [module_name(path) for path in sources if folder_of(path) == folder and path != file.path]
    count = sum(name in tested and modules[name] == 1 for name in neighbours)
    is_custom = not names and count >= _FEWEST_NEIGHBOURS and count * 4 >= len(neighbours) * 3
    return "Most files of this folder have tests" if is_custom else ""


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
_THREE = "".join(_CART.replace("count", name) for name in ("count", "size", "weight"))
_THREE_TESTS = {
    "test_cart.py": "".join(f"def test_{name}():\n    assert run() == 0\n" for name in ("count", "size", "weight"))
}

RULE = Rule(
    id="untested-code",
    kind="tests/coverage",
    severity="medium",
    about="""A change adds a public function with some logic, and no test.

    Nothing will notice when the function breaks. The rule speaks once for a change, and only where the project tests
    two in three of that file's public functions by name or, for a new file, three in four of its neighbours (in a small
    project, most files). It leaves alone moved code, components, scripts, migrations, and a change that adds to the
    tests of the code that it touches. What tested code calls is left alone too, unless three in four of the file's
    functions have a test named after them.""",
    check=AllFiles(check, digest=added_functions),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("prices.py", _TOTAL, unchanged={"cart.py": _CART, **_TESTS}),
        Example("cart.py", _CART + _TOTAL, before=_CART, unchanged=_TESTS),
        Example("cart.py", _THREE + _TOTAL, before=_THREE, unchanged=_THREE_TESTS),
    ),
    near_misses=(
        Example("prices.py", _TOTAL, unchanged={"cart.py": _CART, "tax.py": "", "till.py": "", **_TESTS}),
        Example("cart.py", _CART.replace(":\n", ":\n    log(total(items))\n") + _TOTAL, _CART, _TESTS),
        Example("cart.py", _CART + "class Sum(Column):" + _TOTAL.replace("\n", "\n    "), _CART, _TESTS),
        Example("cart.py", _CART + _TOTAL, before=_CART),
        Example("cart.py", _CART + _TOTAL, before=_CART + _TOTAL.replace("total", "add_up"), unchanged=_TESTS),
        Example("cart.py", _CART + _TOTAL.replace("total", "_total"), before=_CART, unchanged=_TESTS),
    ),
)
