from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import removed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.mentions import READS_BY_NAME, is_excused, mentions_within, picked_names
from prparty.search.analysis.testing.reach import is_module
from prparty.search.analysis.text.wording import IDENTIFIER, listed, listed_names, name_counts, words_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.calls import Assignment, as_call, assignment
from prparty.syntax.functions import declaration_of
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import enclosing, first_line, parts

_READS_BY_NAME = (*READS_BY_NAME, "lombok", "/* global", "/* exported")
_THROWAWAY = regex(r"(?:^|/)(?:demo|migrations?|seeds?|scripts?|benchmarks?)[/.]")
_FUNCTIONS = ("arrow_function", "function_expression")
_STATE = regex(r"\[\w+, \w+\] = (?:React\.)?useState\b")
_CUSTOMARY = regex(r"(?i)_|log(?:ger)?$")
_ANY_RESULT = regex(r"(?i)\w*(?:res|resp|response|result|output)|r|ret|rv|out|stdout|ok|unused|ignored?|dummy")
_QUERY = regex(r"(?:use|get|find|query|parse|split|replace|filter|map|slice|is|has|to)(?![a-z])")
_EFFECT = regex(
    r"(?:create|insert|update|upsert|delete|save|add|send|post|put|run|exec|start|register|subscribe|watch|listen"
    r"|set|pop|validate|verify|check|require|ensure|assert|get_object_or)(?![a-z])"
)


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    found = [(file.path, unused) for file in files if (unused := file.digest(_newly_unused))]
    for path, unused in found[:1]:
        shown = listed_names(unused)
        others = listed(f"{listed_names(names)} in {other}" for other, names in found[1:])
        yield Hit(
            next(iter(unused.values())),
            title=f"{shown} {'is' if len(unused) == 1 else 'are'} set and never read",
            explanation=f"Nothing reads {shown}, so either a use was forgotten or this is dead code."
            + (f" The same goes for {others}." if others else ""),
            fix=f"Use {shown} where that is meant, or remove {'it' if len(unused) == 1 else 'them'}.",
            path=path,
        )


def _newly_unused(file: FileChange) -> dict[str, int]:
    """The line of each."""
    if file.is_deleted or not is_kept_tidy(file) or _THROWAWAY.search(file.path):
        return {}
    unused = _unused(file.after)
    known = _unused(file.before) if unused and file.source.before else {}
    unused = _orphans(file) | unused
    return {name: line for name, line in unused.items() if name not in known and not _moved_here(name, file)}


def _unused(code: Code) -> dict[str, int]:
    named = [(each, name) for each in code.assignments for name in _names_set(each)]
    if not named:
        return {}
    writes, counts = Counter(name for _, name in named), code.shared(name_counts)
    return {
        name: first_line(assigned.node)
        for assigned, name in named
        if (
            (counts[name] == writes.pop(name, 0) and (counts[name] == 1 or not code.file.is_new))
            or _stands_alone(assigned, name, code)
        )
        and _is_dead(assigned, name, code)
    }


def _orphans(file: FileChange) -> dict[str, int]:
    """Those that lost their last use, wherever in the file they are set."""
    code = file.after
    lone = {name for name in file.shared(removed_names) if code.shared(name_counts)[name] == 1}
    lone = {name for name in lone if file.before.shared(name_counts)[name] > 1}
    return {
        name: first_line(assigned.node)
        for assigned in map(assignment, code.document.nodes(*code.grammar.assignments) if lone else ())
        for name in _names_set(assigned)
        if name in lone and _is_dead(assigned, name, code)
    }


def _stands_alone(assigned: Assignment, name: str, code: Code) -> bool:
    """In its function, whatever other functions do with a name like it. A call may be made for its effect."""
    calls = (call for value in assigned.values if (call := as_call(value, code.grammar)))
    if assigned.targets[0].is_leaf() and not all(_QUERY.match(call.name) for call in calls):
        return False
    function = code.document.function_around(assigned.node, named=code.language == "ruby")
    return function is not None and mentions_within(function.node, name, code) == 1 and not code.document.syntax_errors


def _is_dead(assigned: Assignment, name: str, code: Code) -> bool:
    return not _is_meant(assigned, name, code) and _is_confined(assigned, name, code)


def _moved_here(name: str, file: FileChange) -> bool:
    return name not in file.before.shared(name_counts) and name in file.change.shared(_unread_and_removed)


def _unread_and_removed(change: WholeChange) -> set[str]:
    counts = (Counter(IDENTIFIER.findall(file.removed_text)) for file in change.files.values())
    return {name for each in counts for name, count in each.items() if count == 1}


def _is_meant(assigned: Assignment, name: str, code: Code) -> bool:
    """A call that is made for its effect loses nothing by a name for its result."""
    if _CUSTOMARY.match(name) or is_excused(assigned.node, code):
        return True
    if any(value.kind() == "new_expression" and parts(value.field("arguments")) for value in assigned.values):
        return True  # widgets and observers attach themselves to what they are given
    calls = [call for value in assigned.values if (call := as_call(value, code.grammar))]
    has_effect = any(_EFFECT.match(call.name) or "lock" in words_in(call.name) for call in calls)
    return has_effect or bool(calls and _ANY_RESULT.fullmatch(name))


def _names_set(assigned: Assignment) -> list[str]:
    """Not those of a list, whose places must be filled, unless the first is a component's state."""
    if len(assigned.targets) != 1 or any(value.kind() in _FUNCTIONS for value in assigned.values):
        return []
    target = assigned.targets[0]
    if target.kind() == "array_pattern" and _STATE.match(assigned.node.text()):
        return [parts(target)[0].text()]
    return [name.text() for name in ([target] if target.kind() == "identifier" else picked_names(target))]


def _is_confined(assigned: Assignment, name: str, code: Code) -> bool:
    """Whether only this file's text could read it."""
    text, node = code.document.text, assigned.node
    if any(sign in text for sign in (*_READS_BY_NAME, f"global {name}")):
        return False
    function = code.document.function_around(node)
    if code.language in JAVASCRIPT:
        is_local = function is not None or code.shared(is_module) or "module.exports" in text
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


_TOTAL = "def total(items):\n    tax = get_tax(items)\n    return sum(items)%s"
_CAPPED = "const LIMIT = 9;\n\nexport const capped = (n: number) => %s;"

RULE = Rule(
    id="unused-variable",
    kind="architecture/dead_code",
    severity="low",
    about="""A local variable or private constant is set and never read, being new or having lost its last use.

    That includes a name picked out of an object and a component's state. Either its use was forgotten, or it is
    left from an earlier draft. The rule speaks once for a change. Tests, scripts, loggers, names that start with an
    underscore, the result of a call that is made for its effect and whatever another file could read are left
    alone. Go's compiler makes this check itself.""",
    check=AllFiles(check, digest=_newly_unused),
    languages=JAVASCRIPT | {"python", "java", "ruby"},
    whole_files=True,
    fires=(
        Example("cart.py", _TOTAL % "", _TOTAL % " + tax"),
        Example("cart.py", _TOTAL % ""),
        Example("cart.js", "function add() {\n  let busy = false;\n  save(() => { busy = true; });\n}", "add();"),
        Example("Cart.java", "class Cart {\n  private static final int LIMIT = 9;\n}"),
        Example("cart.py", _TOTAL % "" + "\n\ndef net(price, tax):\n    return price - tax"),
        Example("Cart.jsx", "function Cart() {\n  const { items, isLoading } = useCart();\n  return items;\n}"),
        Example("Cart.jsx", "function Cart() {\n  const [open, setOpen] = useState(false);\n  return setOpen;\n}"),
        Example("cart.ts", _CAPPED % "n", _CAPPED % "Math.min(n, LIMIT)"),
    ),
    near_misses=(
        Example("jobs.js", "function plan() {\n  const job = cron(daily, sweep);\n  say('The job is planned');\n}"),
        Example("user.js", "function shown(user) {\n  const { password, ...rest } = user;\n  return rest;\n}"),
        Example("cart.rb", "def total\n  tax = rate\n  charge(tax:)\nend"),
        Example("cart.rb", "def total\n  last = nil\n  items.each { |item| last = item }\n  last\nend"),
        Example("chart.js", "function draw(chart) {\n  const legend = new Legend({ chart });\n}"),
        Example("Cart.java", "class Cart {\n  private static final Logger log = loggerOf(Cart.class);\n}"),
        Example("cart.py", _TOTAL % " * 2", _TOTAL % ""),
        Example("cart.js", "async function pay() {\n  const res = await api.charge();\n}"),
        Example("cart.py", "LIMIT = 9\n\ndef form():\n    class Meta:\n        model = Cart\n    return Meta"),
        Example("cart.ts", "export const LIMIT = 9;"),
    ),
)
