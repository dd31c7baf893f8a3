from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.counterparts import from_removal
from prparty.search.analysis.names.bindings import declared_names, is_assigned, unbound
from prparty.search.analysis.text.wording import identifiers_in, listed_names
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.document import Document
from prparty.syntax.nodes import contains, first_line

_LONGEST_LINE = 400  # a longer one is a pasted library
_GLOBALS_COMMENT = regex(r"/\* ?globals? ([^*]*)")


def check(file: FileChange) -> Iterator[Hit]:
    assigned = [] if file.is_deleted else [node for node in file.after.shared(unbound) if is_assigned(node)]
    if not assigned:
        return
    known = {node.text() for node in file.before.shared(unbound)}
    known |= identifiers_in(" ".join(_GLOBALS_COMMENT.findall(file.source.after)))
    slips = {node.text(): node for node in reversed(assigned) if node.text() not in known}
    if slips := {name: node for name, node in reversed(slips.items()) if _is_slip(node, file)}:
        (name, node), names = next(iter(slips.items())), listed_names(list(slips))
        is_grave = _is_module(file.after.document) or not declared_names(file.before).isdisjoint(slips)
        yield Hit(
            from_removal(file.after, name, first_line(node)) or node,
            title=f"{names} {'is' if len(slips) == 1 else 'are'} assigned without being declared",
            explanation="In a script that makes a global which every call shares, and in strict code it throws.",
            fix=f"Declare {names} with `const` or `let`.",
            severity=None if is_grave else "low",
        )


def _is_module(document: Document) -> bool:
    return bool(document.imports) or any(word in document.text for word in ("exports", "export ", "use strict"))


def _is_slip(target: SgNode, file: FileChange) -> bool:
    """A script may mean to set a global that another script declares or reads."""
    name, document = target.text(), file.after.document
    if len(document.lines[first_line(target) - 1]) > _LONGEST_LINE:
        return False
    others = (other.added_text for other in file.change.files.values() if other.path != file.path)
    if any(f"{start}{name}" in text for text in others for start in ("\nvar ", "\nlet ", "window.")):
        return False
    if name in declared_names(file.before):
        return True
    function = next(reversed(list(document.functions_around(target))), None)
    if function is None or f"window.{name}" in document.text:
        return False
    mentions = [node for node in file.after.shared(unbound) if node.text() == name]
    is_scratch = len(mentions) > 1 and mentions[0] == target and contains(function.node, mentions[-1])
    return _is_module(document) or is_scratch


RULE = Rule(
    id="implicit-global",
    kind="correctness/undefined",
    severity="medium",
    about="""Code assigns to a name that nothing declares.

    Names that the file already shared with the page, or lists in a `global` comment, are left alone. So is one that
    a plain script sets and doesn't read, since another script may. A new variable of a plain script is low.""",
    check=EachFile(check),
    languages={"javascript"},
    whole_files=True,
    fires=(
        Example("menu.js", "Menu = function () {};\n", before="var Menu = function () {};\n"),
        Example("sum.js", "function sum(items) {\n  total = 0;\n  for (item of items) total += item;\n}"),
    ),
    near_misses=(
        Example("lib.js", "function d(r){c=r[0];return c" + "+r[1]" * 100 + "}"),
        Example("menu.js", "function close() {\n  isMenuOpen = false;\n}"),
        Example("sum.js", "let total;\nfunction reset(start) {\n  start = start || 0;\n  total = start;\n}"),
    ),
)
