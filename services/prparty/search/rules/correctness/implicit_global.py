from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import from_removal
from prparty.search.analysis.names.bindings import declared_names, is_assigned, unbound
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.nodes import first_line


def check(file: FileChange) -> Iterator[Hit]:
    assigned = [] if file.is_deleted else [node for node in file.after.shared(unbound) if is_assigned(node)]
    if not assigned:
        return
    known = {node.text() for node in file.before.shared(unbound)}
    announced = identifiers_in(" ".join(_GLOBALS_COMMENT.findall(file.source.after)))
    for node in assigned:
        name = node.text()
        # At the top level, a script may mean to set a global, unless the name was declared until now.
        is_slip = file.after.document.function_around(node) or name in declared_names(file.before)
        if name not in known and name not in announced and is_slip:
            yield Hit(
                from_removal(file.after, name, first_line(node)) or node,
                title=f"`{name}` is assigned without being declared",
                explanation=f"In a script `{name}` becomes a global that every call shares, "
                "and in strict code the assignment throws.",
                fix=f"Declare `{name}` with `const` or `let`.",
            )


_GLOBALS_COMMENT = regex(r"/\* ?globals? ([^*]*)")

RULE = Rule(
    id="implicit-global",
    kind="correctness/undefined",
    severity="medium",
    about="""Code assigns to a name that nothing declares.

    Names that the file already shared with the page, or lists in a `global` comment, are left alone.""",
    check=EachFile(check),
    languages={"javascript"},
    whole_files=True,
    fires=(
        Example("menu.js", "Menu = function () {};\n", before="var Menu = function () {};\n"),
        Example("sum.js", "function sum(items) {\n  total = 0;\n  for (item of items) total += item;\n}"),
    ),
    near_misses=(Example("sum.js", "let total;\nfunction reset(start) {\n  start = start || 0;\n  total = start;\n}"),),
)
