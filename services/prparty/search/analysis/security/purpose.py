"""What a value is for, as far as the names around it say."""

import re

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.domain.secret_names import name_words, vocabulary
from prparty.search.analysis.security.intent import FOR_NOW
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function
from prparty.syntax.nodes import field, parts

_MAKERS = ("gen", "new", "create", "make", "random", "_gen")
_ACKNOWLEDGED = regex(
    r"(?i)nosec|nosemgrep|nosonar|noqa: ?S\d|nolint:.{0,30}gosec|lint/security"
    r"|rubocop:disable (?:Security|Rails/Output)"
    r"|disable.{0,40}(?:no-eval|no-new-func|no-danger|no-v-html|no-at-html|security/|eval-used|exec-used)"
)
_REASON = regex(r"(?:#|//)(?: [\w',.-]+){4}")  # a sentence, and not code
_PERSONAL = vocabulary("username nickname bio comment email filename query search q keyword subject")
_KINDS_OF_NAME = vocabulary("first last full display file original")
_WRITTEN = vocabulary("text body content message msg description note notes summary caption label input")
_AUTHORS = vocabulary("user comment message msg review reply chat author profile member feedback post")
_PROGRAMS_OWN = vocabulary(
    "config cfg conf settings setting options opts field column col app site theme page meta step tab class icon css "
    "html safe escaped sanitized rendered err error e"
)


def purposes(node: SgNode, code: Code) -> list[str]:
    """The names that it is assigned to, then its function's, then its class's if the function only says "generate"."""
    grammar, names = code.grammar, []
    for holder in node.ancestors():
        if holder.kind() in (*grammar.assignments, "pair", "keyword_argument", "keyed_element"):
            target = field(holder, "left", "name", "key") or parts(holder)[0]
            names.append(target.text()[:100].rpartition(".")[2].strip("\"':@"))
            if holder.kind() in ("pair", "keyed_element"):  # one field says nothing of what its record is for
                break
        elif holder.kind() in grammar.functions + grammar.closures and (function := Function(holder, grammar)).name:
            is_maker = function.name.lower().startswith(_MAKERS) and len(function.name) <= len("generate_key")
            names += [function.name, function.owner if is_maker else ""]
            break
    return [name for name in names if name]


def is_acknowledged(code: Code, line: int) -> bool:
    """Whether the author has told a security linter that this line is meant."""
    return any(_ACKNOWLEDGED.search(text[-300:]) for text in code.document.lines[max(line - 2, 0) : line])


def is_explained(code: Code, line: int, topic: re.Pattern[str]) -> bool:
    """Whether a comment on the line above gives the author's reason on this topic, and doesn't call it temporary."""
    above = "".join(code.document.lines[max(line - 2, 0) : line - 1]).lstrip()
    is_reason = _REASON.match(above) is not None and topic.search(above) is not None
    return is_acknowledged(code, line) or (is_reason and not FOR_NOW.search(above))


def names_person(expression: str) -> bool:
    return not _AUTHORS.isdisjoint(name_words(expression[-200:]))


def is_typed_by_people(expression: str, *, in_markup: bool = False) -> bool:
    """Whether its names say that it is plain text which a user wrote.

    A lone `description` or `content` that is printed raw is most often HTML by design. One that the author wraps in
    tags (`in_markup`) is most often text.
    """
    words = name_words(expression[-200:])
    if not words or not _PROGRAMS_OWN.isdisjoint(words[:-1]):
        return False
    is_field = "." in expression and len(name_words(expression[-200:].rpartition(".")[2])) == 1
    if words[-1] in _WRITTEN:
        return not _AUTHORS.isdisjoint(words[:-1]) or (in_markup and is_field)
    if words[-1] in ("name", "title"):  # a button and a table have them too
        return is_field or not (_AUTHORS | _KINDS_OF_NAME).isdisjoint(words[-2:-1])
    return words[-1] in _PERSONAL
