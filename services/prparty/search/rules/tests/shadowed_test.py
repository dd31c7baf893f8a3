from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import declaration_of
from prparty.syntax.nodes import first_line, offset


def check(file: FileChange) -> Iterator[Hit]:
    twins = list(_twins(file.after))
    old = {hit.key for hit in _twins(file.before)} if twins else set()
    yield from (hit for hit in twins if hit.key not in old)


def _twins(code: Code) -> Iterator[Hit]:
    # The whole file is read, since the twin is usually far from the change.
    first_seen: dict[tuple[int, str], SgNode] = {}
    for node in code.document.nodes(*code.grammar.functions, "class_definition"):
        name, scope = node.field("name"), declaration_of(node).parent()
        if not name or not scope or not _is_test(name.text(), node):
            continue
        first = first_seen.setdefault((offset(scope), name.text()), name)
        if first is not name:
            yield Hit(
                first if code.is_changed(first) and not code.is_changed(name) else name,
                title=f"`{name.text()}` is defined twice, so the first never runs",
                explanation=f"The definition on line {first_line(name)} replaces the one on line {first_line(first)}, "
                "and the suite passes without those checks.",
                fix="Rename one of them, or delete the one that is a copy.",
                key=name.text(),
            )


def _is_test(name: str, node: SgNode) -> bool:
    return "Test" in name if node.kind() == "class_definition" else name.startswith("test") or name == "setUp"


_ADDS = "    def test_adds(self):\n        assert add(1, 1) == 2\n"

RULE = Rule(
    id="shadowed-test",
    kind="tests/ineffective",
    severity="medium",
    about="""Two tests in one class or module have the same name.

    The later definition silently replaces the earlier one.""",
    check=EachFile(check),
    languages={"python", "ruby"},
    files="tests",
    triggers=("def ", "class "),
    fires=(Example("test_cart.py", f"class TestCart:\n{_ADDS}\n{_ADDS}", before=f"class TestCart:\n{_ADDS}"),),
    near_misses=(
        Example("test_cart.py", f"class TestCart:\n{_ADDS}\nclass TestBasket:\n{_ADDS}"),
        Example("test_cart.py", f"import os\nclass TestCart:\n{_ADDS * 2}", before=f"class TestCart:\n{_ADDS * 2}"),
    ),
)
