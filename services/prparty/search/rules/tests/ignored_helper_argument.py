from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.names.origins import names_in
from prparty.search.analysis.testing.suite_edits import edits_only_tests
from prparty.search.analysis.testing.suites import test_cases
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_CHECKS = regex(r"(?i)^_?(?:assert|expect|check|verify|wait|has|is|find|should)")


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted:
        return
    tests = {case.name for case in file.after.shared(test_cases)}
    for old, new in file.edited_functions:
        # The runner passes a test's arguments, and a fixture's, for their side effects.
        if new.name in tests or new.name.startswith("test") or new.decorators or new.owner or not new.body:
            continue
        unused = {parameter.name for parameter in new.parameters} - _names_used(new, file.after)
        for name in sorted(unused & _names_used(old, file.before) - {"t", "_"}):
            if not _CHECKS.search(new.name) and not file.change.shared(edits_only_tests):
                continue  # the code under test no longer takes it
            yield Hit(
                first_line(new.node),
                title=f"The helper `{new.name}` now ignores `{name}`",
                explanation=f"Tests still pass `{name}` and read as if it mattered, so they check less than they say.",
                fix=f"Use `{name}` again, or remove the parameter.",
            )


def _names_used(function: Function, code: Code) -> set[str]:
    return names_in(function.body, code.document) if function.body else set()


_HELPER = "function hasRow(rows, name) {{\n  return rows.some((row) => {});\n}}"

RULE = Rule(
    id="ignored-helper-argument",
    kind="tests/ineffective",
    severity="low",
    about="""An edit leaves a test helper with a parameter that it no longer uses.

    Every test that calls the helper gets weaker, and none of them shows it.""",
    check=EachFile(check),
    languages=CODE,
    files="tests",
    whole_files=True,
    fires=(Example("rows.test.js", _HELPER.format("row.name"), before=_HELPER.format("row.name === name")),),
    near_misses=(
        Example("rows.test.js", _HELPER.format("row.id === name"), before=_HELPER.format("row.name === name")),
    ),
)
