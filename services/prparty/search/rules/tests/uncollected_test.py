from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.testing.suites import test_cases
from prparty.search.analysis.text.wording import name_counts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.nodes import enclosing, first_line, text_of

_ASSERTS = regex(r"\bassert|\bt\.(?:Error|Fatal)|\brequire\.|\bverify\(")
_HOOKS = ("setup", "teardown", "_", "assert", "check", "verify")
_NOT_A_TEST = regex(r"fixture|property|contextmanager|staticmethod|override\b")
_PLAIN_BASES = (":", "(TestCase)", "(unittest.TestCase)", " < Minitest::Test", " < ActiveSupport::TestCase")
_HOW = {
    "python": "Start its name with `test_`.",
    "ruby": "Start its name with `test_`.",
    "go": "Start its name with `Test`.",
    "java": "Annotate it with `@Test`.",
}


def check(code: Code) -> Iterator[Hit]:
    collected = {case.name for case in code.shared(test_cases)}
    for function in code.functions:
        name = function.name
        if not name or name in collected or name.lower().startswith(_HOOKS) or not _looks_like_a_test(function, code):
            continue
        if _ASSERTS.search(text_of(function.body)) and code.shared(name_counts)[name] == 1:
            yield Hit(
                first_line(function.node.field("name") or function.node),
                title=f"`{name}` asserts things but never runs",
                explanation="The runner doesn't take it for a test, and nothing in the file calls it.",
                fix=_HOW[code.language],
                key=name,
            )


def _looks_like_a_test(function: Function, code: Code) -> bool:
    parameters = [parameter.type or parameter.name for parameter in function.parameters]
    if code.language == "go":
        # Any file of the package may call a helper, so only a test that was renamed is certain.
        return parameters == ["*testing.T"] and f"func T{function.name[1:]}(" in code.file.source.before
    if code.language == "java":
        is_plain = not function.decorators and "private" not in function.node.text().partition("(")[0]
        return (
            is_plain
            and not parameters
            and function.name.startswith(("test", "should"))
            and "@Test" in code.document.text
        )
    # A mixin's or a base class's helpers are called from other files.
    holder = function.owner
    is_suite = "Test" in holder and not any(word in holder for word in ("Base", "Mixin", "Util", "Helper"))
    is_suite = is_suite and "def test" in text_of(enclosing(function.node, code.grammar.classes))
    if not is_suite or any(_NOT_A_TEST.search(decorator.text()) for decorator in function.decorators):
        return False
    # A base class of the project's own may call it as a hook.
    is_meant = "test" in function.name.lower() or f"def test_{function.name}(" in code.file.source.before
    is_suite = is_meant or any(f"class {holder}{bases}" in code.document.text for bases in _PLAIN_BASES)
    return is_suite and parameters in (["self"], []) and not enclosing(function.node, code.grammar.functions)


_SUITE = (
    "class CartTest(TestCase):\n    def test_adds(self):\n        assert {}\n\n    def removes(self):\n        assert 1"
)

RULE = Rule(
    id="uncollected-test",
    kind="tests/ineffective",
    severity="medium",
    about="""A method among the tests makes assertions, but lacks the name or annotation that makes it run.

    It looks like coverage and checks nothing. Helpers that the file calls, and those of base classes, are left
    alone.""",
    check=EachSide(check),
    languages=_HOW,
    files="tests",
    whole_files=True,
    fires=(
        Example("test_cart.py", _SUITE.format("add()")),
        Example(
            "CartTest.java", "class CartTest {\n@Test void adds() {}\npublic void testRemoves() { assertTrue(x); }\n}"
        ),
    ),
    near_misses=(
        Example("test_cart.py", _SUITE.format("add()").replace("TestCase", "ShopCase")),
        Example("test_cart.py", _SUITE.format("self.removes()")),
    ),
)
