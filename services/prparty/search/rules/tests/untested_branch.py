from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.conditions import CHOICES, alternatives
from prparty.search.analysis.testing.reach import own_tests
from prparty.search.analysis.testing.suites import all_test_cases
from prparty.search.analysis.text.wording import excerpt, identifiers_in, listed_names, stems_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import assignment
from prparty.syntax.document import parse
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import enclosing, field, first_line, parts, text_of

_FEWEST_CALLS = 3
_MOST_REMOVED = 2  # lines; with more, the function was rearranged and may do as it did
_LONGEST = 100  # lines
_BRANCHES = regex(r"\b(?:if|elif|elsif|unless|case|when)\b")
_CASES = ("switch_case", "case_clause", "expression_case", "when")
_ANSWERS = regex(r"\breturn [^;\n]|\b(?:raise|throw)\b|(?:Fail|[rR]eject|[sS]end_?[eE]rror|errors\.add)\w*\(")
# Guards against nothing, and errors passed on, are seldom thought worth a test.
_ROUTINE = regex(
    r'(?:==|is)(?:nil|null|None|undefined|0|"")$|^(?:nil|null)==|[<>]=?0$|^typeof|^errors\.|\(err[,)]'
    r"|(?i:empty|blank|present\?|nil\?|is_?(?:left|none|null|nil))"
)
_COMPARES = regex(r"[ (<=>]|\?$")  # more than a bare name
_TABLE = regex(r"parametrize|\.each\b|@ParameterizedTest")


class _Case(NamedTuple):
    """A test that calls the function."""

    name: str
    words: set[str]
    calls: int
    is_table: bool


class _Branch(NamedTuple):
    line: int
    condition: str


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    if any(is_test_path(file.path) for file in change.source.files):
        return
    callers = cache(_callers)
    found = []
    for file in change.one_by_one(file for file in files if own_tests(file) and _BRANCHES.search(file.added_text)):
        for old, new in file.edited_functions:
            if not (branch := _new_branch(file, old, new)):
                continue
            for path, text in own_tests(file).items():
                cases = _about(new, file.after, callers(path, text).get(new.name, []))
                if _are_thorough(cases, old, file.before):
                    found.append((file.path, new.name, branch, path, cases))
                    break
    for path, name, branch, test, cases in found[:1]:
        subject = stems_in(f"{name} {branch.condition}")
        model = max(cases, key=lambda case: len(subject & stems_in(case.name)))
        others = listed_names(other[1] for other in found if other[1] != name)
        how = "a table of inputs" if model.is_table else f"{sum(case.calls for case in cases)} calls"
        yield Hit(
            branch.line,
            title=f"The new `{excerpt(branch.condition, 60)}` branch of `{name}` has no test",
            explanation=f"`{test}` checks `{name}` with {how}, but this change gives it a new outcome and adds no "
            "test, so the branch could break or vanish unnoticed."
            + (f" The same goes for {others}." if others else ""),
            fix=f"Add a {'row to' if model.is_table else 'case like'} `{model.name}` that takes this branch.",
            path=path,
        )


def _new_branch(file: FileChange, old: Function, new: Function) -> _Branch | None:
    """The first added branch that gives some inputs another outcome."""
    if max(last - first for first, last in (old.span, new.span)) > _LONGEST:
        return None
    removed = sum(map(file.before.line_map.is_changed, range(old.span[0], old.span[1] + 1)))
    outcomes = _outcomes(new, file.after)
    if removed > _MOST_REMOVED or len(outcomes) <= len(_outcomes(old, file.before)):
        return None
    inputs = _inputs(new, file.after)
    for node, condition in outcomes:
        words = identifiers_in(condition.text())
        is_moved = (words - inputs or words) <= file.change.shared(_words_of_removed_branches)
        if file.after.line_map.is_changed(first_line(node)) and not is_moved:
            clauses = [clause for way in alternatives(condition, new.grammar) for clause in way]
            tests = (clause.node.text() for clause in clauses if not _ROUTINE.search(clause.text))
            telling = filter(_COMPARES.search, tests)
            if node.kind() in _CASES or inputs & identifiers_in(" ".join(telling)):
                text = condition.text()
                is_wrapped = condition.kind() == "parenthesized_expression"
                return _Branch(first_line(node), text[1:-1].strip() if is_wrapped else text)
    return None


def _outcomes(function: Function, code: Code) -> list[tuple[SgNode, SgNode]]:
    """The branches that return a value or refuse, each with its condition."""
    found = []
    for node in code.document.nodes(*function.grammar.conditionals, within=function.node):
        is_case = node.kind() in _CASES
        condition = next(iter(parts(node)), None) if is_case else node.field("condition")
        body = node if is_case else field(node, "consequence", "body")
        if condition and node.kind() not in CHOICES and _ANSWERS.search(text_of(body)):
            found.append((node, condition))
    return found


def _inputs(function: Function, code: Code) -> set[str]:
    """The names whose values a test picks: the parameters, Go's receiver, and what is worked out from them."""
    receiver = [text_of(each.field("name")) for each in parts(function.node.field("receiver"))]
    names = identifiers_in(" ".join([*receiver, *(parameter.name for parameter in function.parameters)]))
    kinds = (*function.grammar.assignments, *function.grammar.loops, "range_clause")
    for given in map(assignment, code.document.nodes(*kinds, within=function.node)):
        if any(names & identifiers_in(value.text()) for value in given.values):
            names.update(*(identifiers_in(target.text()) for target in given.targets))
    return names


def _words_of_removed_branches(change: WholeChange) -> set[str]:
    lines = (line for file in change.files.values() for _, line in file.removed)
    return identifiers_in("\n".join(filter(_BRANCHES.search, lines)))


def _callers(path: str, text: str) -> dict[str, list[_Case]]:
    """The tests of a file, by the names that they call."""
    document, found = parse(path, text), defaultdict(list)
    for case in all_test_cases(document):
        calls, source = document.calls(within=case.body), case.node.text()
        looped = {call.name for call in calls if enclosing(call.node, document.grammar.loops)}
        words, has_table = identifiers_in(source), _TABLE.search(source) is not None
        for name, count in Counter(call.name for call in calls).items():
            is_table = (has_table or name in looped) and stems_in(name) <= stems_in(case.name)
            found[name].append(_Case(case.name, words, count, is_table))
    return found


def _about(function: Function, code: Code, cases: list[_Case]) -> list[_Case]:
    """Where several types of the file have such a method, those that name this one's type."""
    is_shared = len(code.document.definitions.get(function.name, ())) > 1
    return [case for case in cases if not (is_shared and function.owner) or function.owner in case.words]


def _are_thorough(cases: list[_Case], function: Function, code: Code) -> bool:
    """A table, or a call for each outcome so far, shows that the project would test one more."""
    needed = max(_FEWEST_CALLS, len(_outcomes(function, code)))
    return any(case.is_table for case in cases) or sum(case.calls for case in cases) >= needed


def _example(path: str, source: str, branch: str, test: str, text: str) -> Example:
    return Example(path, source % branch, before=source % "", unchanged={test: text})


_FEE = "def fee(order):\n%s    if order.total > 50:\n        return 0\n    return 5\n"
_ABROAD = '    if order.country != "NL":\n        return 12\n'
_FEE_TESTS = "".join(f"def test_fee_{total}():\n    assert fee(Order({total})) == 0\n" for total in (51, 60, 99))


def _fee(branch: str, tests: str = _FEE_TESTS) -> Example:
    return _example("fees.py", _FEE, branch, "tests/test_fees.py", tests)


RULE = Rule(
    id="untested-branch",
    kind="tests/coverage",
    severity="low",
    about="""A function that is tested case by case gains a branch that returns or refuses, and no test changes.

    The tests list what the function does, and now leave one outcome out. The rule speaks once for a change, and only
    where the file's own tests call the function from a table, or at least three times and once for each outcome. It
    leaves alone guards against null or empty values, errors passed on, conditions that the arguments don't decide,
    moved checks and rewritten functions.""",
    check=AllFiles(check),
    languages=CODE,
    whole_files=True,
    fires=(
        _fee(_ABROAD),
        _example(
            "tag.go",
            'package tag\n\nfunc IsDraft(tag string) bool {\n%s\treturn tag == "dev"\n}\n',
            '\tif strings.HasSuffix(tag, "-rc") {\n\t\treturn true\n\t}\n',
            "tag_test.go",
            "package tag\n\nfunc TestIsDraft(t *testing.T) {\n\tfor tag, want := range tags {\n"
            "\t\tassert.Equal(t, want, IsDraft(tag))\n\t}\n}\n",
        ),
        _example(
            "unit.ts",
            "export function grams(unit: string) {\n  switch (unit) {\n%s    case 'kg': return 1000;\n  }\n}\n",
            "    case 'lb': return 454;\n",
            "unit.test.ts",
            "it.each(units)('gives the grams in %s', (unit, want) => { expect(grams(unit)).toBe(want); });",
        ),
        _example(
            "src/main/Fees.java",
            "class Fees {\n  int fee(int total) {\n%s    return total / 10;\n  }\n}\n",
            "    if (total > LIMIT) throw new TooLarge();\n",
            "src/test/FeesTest.java",
            "class FeesTest {\n  @ParameterizedTest void feeIsATenth(int n) { assertEquals(n, fees.fee(n * 10)); }\n}",
        ),
        _example(
            "lib/fees.rb",
            "def fee(order)\n%s  order.total / 10\nend\n",
            "  return 0 if order.gift?\n",
            "spec/fees_spec.rb",
            "it 'is a tenth' do\n" + "  expect(fee(order)).to eq(1)\n" * 3 + "end\n",
        ),
    ),
    near_misses=(
        _fee(_ABROAD, tests="def test_fee():\n    assert fee(Order(60)) == 0\n"),
        _fee("    if order is None:\n        return 0\n"),
        _fee("    if is_holiday(today()):\n        return 0\n"),
        _fee("    if order.total > 900:\n        log.info(order)\n"),
        _fee(_ABROAD)._replace(before=_FEE % "" + "def quote(order):\n" + _ABROAD),
    ),
)
