from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import removed_names
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.callers import calls_of
from prparty.search.analysis.names.mentions import READS_BY_NAME, is_excused, mentions_within, picked_names
from prparty.search.analysis.text.wording import listed, listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import field, first_line, parts, text_of

# These are handed down by custom, needed or not.
_CUSTOMARY = regex(r"_.*|.|self|cls|this|ctx|context|req|request|res|next|event|evt|log(?:ger)?")
_PASSES_ALL = regex(r"\barguments\b(?! \w)|\bsuper\b(?![(.])")
_UNFINISHED = regex(r"TODO|FIXME|NotImplemented|(?i:not (?:yet )?implemented|\bunused\b|compatib|deprecated)")
_FIXED_ANSWER = regex(r"[{\s]*+return (?:[A-Z]\w*+\.\w++\(\)|None|null|nil|(?i:true|false)|\[\])[;}\s]*+")
_PRIVATE = regex(r"#\w+|_\w+(?<!__)")
_MAKES_A_FIELD = ("private ", "protected ", "public ", "readonly ", "@")
_REFERENCES = ("identifier", "property_identifier", "shorthand_property_identifier", "field_identifier")
_MOST_JUDGED = 20  # functions in a file, since judging one reads the whole of it


class _Unread(NamedTuple):
    function: str
    names: list[str]
    line: int
    was_read: bool


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    found = [(file.path, unread) for file in files for unread in file.digest(_newly_unread)]
    for path, (function, names, line, was_read) in found[:1]:
        shown, them = listed_names(names), "it" if len(names) == 1 else "them"
        others = listed(f"{listed_names(each.names)} in {other}:{each.line}" for other, each in found[1:])
        yield Hit(
            line,
            title=f"{function or 'A callback'} takes {shown} and {'no longer' if was_read else 'never'} reads {them}",
            explanation=f"What a caller passes as {shown} has no effect, though the signature says that it does."
            + (f" The same goes for {others}." if others else ""),
            fix=f"Use {shown} where that is meant, or remove {them} here and from the callers.",
            path=path,
        )


def _newly_unread(file: FileChange) -> list[_Unread]:
    after, found = file.after, []
    unread = [(function, names) for function in after.functions if (names := _unread(function, after))]
    if not unread or not is_kept_tidy(file) or after.document.syntax_errors:
        return []
    known = {name for function in file.before.functions for name in _unread(function, file.before)}
    old = {function.qualified_name: function for function in file.before.functions if function.name}
    fresh = ((function, names) for function, names in unread if names.keys() - known)
    for function, names in islice(fresh, _MOST_JUDGED):
        previous = old.get(function.qualified_name)
        if _is_meant(function, after) or (not previous and _moved_here(function, names, file)):
            continue
        # A key can be left out of a pattern whoever calls.
        bound = set() if _sets_its_signature(function, previous, file) else set(_names(function))
        if free := [name for name in names if name not in known | bound and not is_excused(names[name], after)]:
            was_read = previous is not None and mentions_within(previous.node, free[0], file.before) > 1
            subject = f"`{function.name}`" if function.name else ""
            found.append(_Unread(subject, free, first_line(names[free[0]]), was_read))
    return found


def _unread(function: Function, code: Code) -> dict[str, SgNode]:
    named: dict[str, SgNode] = {}
    for parameter in function.parameters:
        pattern = field(parameter.node, "pattern", "left") or parameter.node
        named |= {name.text(): name for name in picked_names(pattern)}
        if function.name and not parameter.variadic and not parameter.node.text().startswith(_MAKES_A_FIELD):
            named[parameter.name] = parameter.node
    return {
        name: node
        for name, node in named.items()
        if mentions_within(function.node, name, code) == 1 and not _CUSTOMARY.fullmatch(name)
    }


def _names(function: Function) -> list[str]:
    return [parameter.name for parameter in function.parameters]


def _is_meant(function: Function, code: Code) -> bool:
    text = "\n".join(node.text() for node in (*function.doc, function.node))
    is_read_unseen = any(sign in text for sign in READS_BY_NAME) or _PASSES_ALL.search(text)
    is_stub = not parts(function.body) or _UNFINISHED.search(text) or _FIXED_ANSWER.fullmatch(text_of(function.body))
    return bool(is_read_unseen or is_stub or is_excused(function.node, code))


def _moved_here(function: Function, names: Iterable[str], file: FileChange) -> bool:
    losers = file.change.shared(_losers)
    first, *rest = sorted((losers.get(name, set()) for name in (function.name, *names) if name), key=len)
    return any(path != file.path and all(path in paths for paths in rest) for path in first)


def _losers(change: WholeChange) -> dict[str, set[str]]:
    """For each name, the files that lose a line with it."""
    found = defaultdict(set)
    for path, file in change.files.items():
        for name in file.digest(removed_names):
            found[name].add(path)
    return found


def _sets_its_signature(function: Function, previous: Function | None, file: FileChange) -> bool:
    """Whether it is called by name, and no interface, table of handlers or other platform sets its parameters."""
    document, name = file.after.document, function.name
    if not name or function.decorators or _may_override(function, file.after):
        return False
    calls = document.calls_by_name.get(name, [])
    references = sum(node.text() == name for node in document.nodes(*_REFERENCES))
    is_passed = references > 1 + len(calls) + (f"export default {name}" in document.text)
    if is_passed or sum(_names(other) == _names(function) for other in document.functions) > 1:
        return False
    # A new function that only other files call may be one of a family, each in a file of its own.
    return bool(calls) or (previous is not None and any(not caller.is_test for caller, _ in calls_of(file, function)))


def _may_override(function: Function, code: Code) -> bool:
    if code.language == "go":
        return "//go:build" in code.document.text or bool(function.owner and function.name[0].isupper())
    if code.language == "ruby" and any(node.text() == "private" for node in function.node.prev_all()):
        return False
    if function.owner or function.node.kind() == "method_definition":
        return not function.node.text().startswith("private ") and not _PRIVATE.fullmatch(function.name)
    return (parent := function.node.parent()) is not None and parent.kind() in ("pair", "assignment_expression")


_FEE = "def fee(order, discount):\n    return order.total%s\n\nFEE = fee(ORDER, 2)\n"
_ROW = "export const Row = ({ name, onClose%s }: { name: string; onClose: () => void }) => <b>{name}</b>;"

RULE = Rule(
    id="unused-parameter",
    kind="architecture/dead_code",
    severity="low",
    about="""A function takes a parameter or a prop that it never reads, being new or having lost its last use.

    Callers pass a value that has no effect, so an option may be silently ignored. A positional parameter counts only
    where the function is called by name and can't be an override, a callback or one of a family with one signature.
    Stubs and customary names such as `ctx` and `request` are left alone. The rule speaks once for a change.""",
    check=AllFiles(check, digest=_newly_unread),
    languages=CODE,
    whole_files=True,
    fires=(
        Example("cart.py", _FEE % "", _FEE % " - discount"),
        Example("Row.tsx", _ROW % ""),
        Example("Row.jsx", "export default memo(({ name, onClose }) => <b>{name}</b>);"),
        Example("cart.go", "package cart\n\nfunc fee(net, tax int) int { return net }\n\nvar Fee = fee(1, 2)"),
        Example(
            "Cart.java", "class Cart {\n  private int fee(int net, int tax) { return net; }\n  int f = fee(1, 2);\n}"
        ),
        Example("cart.rb", "class Cart\n  def total = fee(1, 2)\n  private\n  def fee(net, tax)\n    net\n  end\nend"),
        Example(
            "fees.py",
            "def fee(order, most):\n    return order.total\n",
            "def fee(order):\n    return order.total\n",
            {"cart.py": "from fees import fee\n\nFEE = fee(ORDER, 2)\n"},
        ),
    ),
    near_misses=(
        Example("cart.js", "function fees(order) {\n  return [];\n}\nfees(cart);"),
        Example("Row.tsx", "/*! Rows 2.1 | MIT */\n" + _ROW % ""),
        Example("cart.py", _FEE % " * 2", _FEE % ""),
        Example("cart.py", _FEE % "" + "FEES = {'flat': fee}\n"),
        Example("cart.py", _FEE % "" + "\ndef cut(order, discount):\n    return order.total - discount\n"),
        Example("cart.py", "class Flat(Fee):\n    def of(self, order):\n        return 2\n\nFlat().of(ORDER)\n"),
        Example("Row.tsx", _ROW % ", ...rest"),
        Example("cart.js", "export function fee(net, tax) {\n  return sum(...arguments);\n}\nfee(1, 2);"),
        Example("cart.rb", "def fee(net, tax)\n  charge(net:, tax:)\nend\nfee(1, 2)"),
        Example("fee_js.go", "//go:build js\npackage cart\n\nfunc fee(net int) int { return 0 }\n\nvar Fee = fee(1)"),
    ),
)
