from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.testing.reach import is_module
from prparty.search.analysis.text.wording import IDENTIFIER, listed_names, name_counts, words_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Assignment, Call
from prparty.syntax.functions import declaration_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, parts, unwrap

_READS_BY_NAME = ("locals()", "eval(", "binding", "lombok", "/* global", "/* exported")
_THROWAWAY = regex(r"(?:^|/)(?:demo|migrations?|seeds?|scripts?|benchmarks?)[/.]")
_EXCUSED = regex(r"noqa|pylint:|eslint-disable|biome-ignore|@ts-|rubocop:|SuppressWarnings")
_CUSTOMARY = regex(r"(?i)_|log(?:ger)?$")
_ANY_RESULT = regex(r"(?i)\w*(?:res|resp|response|result|output)|r|ret|rv|out|stdout|ok|unused|ignored?|dummy")
_EFFECT = regex(
    r"(?:create|insert|update|upsert|delete|save|add|send|post|put|run|exec|start|register|subscribe|watch|listen"
    r"|set|pop|validate|verify|check|require|ensure|assert|get_object_or)(?![a-z])"
)


def check(file: FileChange) -> Iterator[Hit]:
    unused = _unused(file.after) if is_kept_tidy(file) and not _THROWAWAY.search(file.path) else {}
    if unused and file.source.before:
        known = _unused(file.before)
        unused = {name: line for name, line in unused.items() if name not in known}
    if names := [name for name in unused if not _moved_here(name, file)]:
        shown = listed_names(names)
        yield Hit(
            unused[names[0]],
            title=f"{shown} {'is' if len(names) == 1 else 'are'} set and never read",
            explanation=f"Nothing reads {shown}, so either a use was forgotten or this is dead code.",
            fix=f"Use {shown} where that is meant, or remove the assignment.",
        )


def _unused(code: Code) -> dict[str, int]:
    """The line of each."""
    named = [(each, each.targets[0].text()) for each in code.assignments if _sets_one_name(each)]
    if not named:
        return {}
    writes, counts = Counter(name for _, name in named), code.shared(name_counts)
    return {
        name: first_line(assigned.node)
        for assigned, name in named
        if counts[name] == writes.pop(name, 0)
        and (counts[name] == 1 or not code.file.is_new)
        and not _is_meant(assigned, name, code)
        and _is_confined(assigned, name, code)
    }


def _moved_here(name: str, file: FileChange) -> bool:
    return name not in file.before.shared(name_counts) and name in file.change.shared(_unread_and_removed)


def _unread_and_removed(change: WholeChange) -> set[str]:
    counts = (Counter(IDENTIFIER.findall(file.removed_text)) for file in change.files.values())
    return {name for each in counts for name, count in each.items() if count == 1}


def _is_meant(assigned: Assignment, name: str, code: Code) -> bool:
    """A call that is made for its effect loses nothing by a name for its result."""
    line = first_line(assigned.node)
    if _CUSTOMARY.match(name) or _EXCUSED.search("\n".join(code.document.lines[max(line - 2, 0) : line])):
        return True
    if any(value.kind() == "new_expression" and parts(value.field("arguments")) for value in assigned.values):
        return True  # widgets and observers attach themselves to what they are given
    calls = [
        Call(node, code.grammar)
        for value in assigned.values
        if (node := unwrap(value, code.grammar)).kind() in code.grammar.calls
    ]
    has_effect = any(_EFFECT.match(call.name) or "lock" in words_in(call.name) for call in calls)
    return has_effect or bool(calls and _ANY_RESULT.fullmatch(name))


def _sets_one_name(assigned: Assignment) -> bool:
    if len(assigned.targets) != 1 or assigned.targets[0].kind() != "identifier":
        return False
    return not any(value.kind() in ("arrow_function", "function_expression") for value in assigned.values)


def _is_confined(assigned: Assignment, name: str, code: Code) -> bool:
    """Whether only this file's text could read it."""
    text, node = code.document.text, assigned.node
    if any(sign in text for sign in (*_READS_BY_NAME, f"global {name}")):
        return False
    function = code.document.function_around(node)
    if code.language in JAVASCRIPT:
        is_local = function is not None or code.shared(is_module)
        is_shown = declaration_of(node).text().startswith(("export", "declare"))
        return is_local and node.kind() == "variable_declarator" and not is_shown
    if code.language == "java":
        holder = node.parent()
        if not holder or node.kind() != "variable_declarator":
            return False
        modifiers = parts(holder)[0].text()
        is_constant = modifiers.startswith("private static") and not name.startswith("serial")
        return is_constant or holder.kind() == "local_variable_declaration"
    scope = enclosing(node, code.grammar.functions + code.grammar.classes)
    return scope is not None and scope.kind() in code.grammar.functions


_TOTAL = "def total(items):\n    tax = rate(items)\n    return sum(items)%s"

RULE = Rule(
    id="unused-variable",
    kind="architecture/dead_code",
    severity="low",
    about="""A local variable or private constant is set and never read, being new or having lost its last use.

    Either its use was forgotten, or it is left from an earlier draft. Tests, scripts, loggers, names that start with
    an underscore, the result of a call that is made for its effect and whatever another file could read are left
    alone. Go's compiler makes this check itself.""",
    check=EachFile(check),
    languages=JAVASCRIPT | {"python", "java", "ruby"},
    whole_files=True,
    fires=(
        Example("cart.py", _TOTAL % "", _TOTAL % " + tax"),
        Example("cart.py", _TOTAL % ""),
        Example("cart.js", "function add() {\n  let busy = false;\n  save(() => { busy = true; });\n}", "add();"),
        Example("Cart.java", "class Cart {\n  private static final int LIMIT = 9;\n}"),
    ),
    near_misses=(
        Example("chart.js", "function draw(chart) {\n  const legend = new Legend({ chart });\n}"),
        Example("Cart.java", "class Cart {\n  private static final Logger log = loggerOf(Cart.class);\n}"),
        Example("cart.py", _TOTAL % " * 2", _TOTAL % ""),
        Example("cart.js", "async function pay() {\n  const res = await api.charge();\n}"),
        Example("cart.py", "LIMIT = 9\n\ndef form():\n    class Meta:\n        model = Cart\n    return Meta"),
        Example("cart.ts", "export const LIMIT = 9;"),
    ),
)
