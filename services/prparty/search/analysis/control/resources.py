"""Files, connections, responses and results that a function opens and then neither closes nor hands on."""

import re
from bisect import bisect_right
from itertools import takewhile
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.control.paths import statement_of
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import contains, offset, text_of

# Each group is named for what is opened.
_OPENERS = {
    "python": regex(
        r"(?P<file>(?:io\.|codecs\.|gzip\.|tarfile\.)?open|(?:zipfile\.)?ZipFile)$|(?P<connection>(?:sqlite3|psycopg2?|pymysql)\.connect|socket\.socket)$"
    ),
    "go": regex(
        r"(?P<file>os\.(?:Open|Create|OpenFile|CreateTemp))$|(?P<connection>net\.Dial\w*)$"
        r"|(?P<response>http\.(?:Get|Post|PostForm|Head)|[\w.]*[cC]lient\.Do)$"
        r"|(?P<result>(?:[\w.]*\.)?(?:db|DB|tx|conn|stmt)\.Queryx?(?:Context)?)$"
    ),
    "java": regex(
        r"(?P<file>File(?:InputStream|OutputStream|Reader|Writer)|Files\.(?:lines|walk|list|new\w+))$|(?P<connection>\w*(?:[sS]ource|Manager)\.getConnection)$"
    ),
    "ruby": regex(r"(?P<file>File\.(?:open|new))$"),
    "javascript": regex(r"(?P<connection>[\w.]*[pP]ool\.(?:connect|getConnection)|[\w.]*\.createQueryRunner)$"),
}
_CUES = ("pen", "Zip", "onnect", "socket", "Create", "Dial", "http.", ".Do(", ".Query", "File")
_CLOSES = regex(r"(?i)\.(?:body\.)?(?:close|stop|release|end|destroy)\b")
_ONLY_READS = regex(r"(?:json|yaml|csv|pickle|toml|io|ioutil|bufio|fmt|shutil|xml|JSON|YAML)\.|print$")
_WRAPS = regex(r"New|Nop|(?i:reader|writer|wrapper)")
# Other libraries have a `Do` and a `Query`, whose results need no closing.
_MARKS = {"response": ("Body", "Status", "Header"), "result": ("Next(",)}
_MEMBERS = ("attribute", "selector_expression", "member_expression", "method_invocation", "field_access", "call")
_HARMLESS = ("for_statement", "for_in_clause", "binary_expression", "comparison_operator", "if_statement")


class Leak(NamedTuple):
    call: Call
    name: str
    what: str  # "file", "response" and so on


def leaks(code: Code) -> list[Leak]:
    """For `code.shared`."""
    openers = _OPENERS.get("javascript" if code.language in JAVASCRIPT else code.language)
    if openers is None or not any(cue in code.text for cue in _CUES):
        return []
    found = []
    for node, targets, values in code.assignments:
        call = as_call(values[0], code.grammar) if values and targets and targets[0].kind() == "identifier" else None
        # Java's try-with-resources and Ruby's block close it, and Go's plain `=` may fill a variable from outside.
        if call is None or node.kind() in ("resource", "assignment_statement") or call.node.field("block"):
            continue
        opened = openers.match(call.callee)
        is_in_memory = call.name == "ZipFile" and "BytesIO" in code.text
        if opened and not is_in_memory and not _is_released(targets[0], opened.lastgroup or "", code):
            found.append(Leak(call, targets[0].text(), opened.lastgroup or ""))
    return found


def _is_released(target: SgNode, what: str, code: Code) -> bool:
    function = code.document.function_around(target, named=True) or code.document.function_around(target)
    if function is None or function.name == "main" or target.text() == "_":
        return True
    if what in _MARKS and not any(f"{target.text()}.{mark}" in function.node.text() for mark in _MARKS[what]):
        return True
    namesakes = code.shared(_mentions)[target.text()]
    later = takewhile(
        lambda node: contains(function.node, node), namesakes[bisect_right(namesakes, offset(target), key=offset) :]
    )
    return not all(_keeps_open(mention, code) for mention in later)


def _mentions(code: Code) -> dict[str, list[SgNode]]:
    by_name: dict[str, list[SgNode]] = {}
    for node in code.nodes(*code.grammar.identifiers):
        by_name.setdefault(node.text(), []).append(node)
    return by_name


def _keeps_open(mention: SgNode, code: Code) -> bool:
    """Whether this use neither closes the thing nor gives it to someone who might."""
    node, parent = mention, mention.parent()
    if parent and parent.kind() == "selector_expression" and text_of(parent.field("field")) == "Body":
        node, parent = parent, parent.parent()
    if parent is None:
        return True
    if parent.kind() in _MEMBERS:
        is_returned = code.language == "java" and _returns_a_stream(mention, code)
        return not is_returned and not _CLOSES.match(parent.text(), len(node.text()))
    outer = as_call(parent.parent(), code.grammar) if parent.kind() in ("arguments", "argument_list") else None
    if outer and _WRAPS.search(outer.name) and _outlives(outer.node, code):
        return False
    return bool(_ONLY_READS.match(outer.callee)) if outer else parent.kind() in _HARMLESS


def _returns_a_stream(mention: SgNode, code: Code) -> bool:
    """A stream's steps are lazy, so the caller gets it unread and closes it."""
    function = code.document.function_around(mention)
    is_lazy = function is not None and "Stream<" in text_of(function.node.field("type"))
    return is_lazy and statement_of(mention).kind() == "return_statement"


def _outlives(wrapper: SgNode, code: Code) -> bool:
    """Whether a reader around the thing is returned or stored, and so needs it open."""
    holder = wrapper.parent() or wrapper
    holder = (holder.parent() or holder) if holder.kind() == "expression_list" else holder
    name, function = text_of(holder.field("left")), code.document.function_around(wrapper)
    if name.isidentifier() and function:
        kept = rf"(?m)(?:\breturn |\.\w+ = |\w: +|\.[sS]et\w+\(){name}(?:[,)}}]|$)"
        return re.search(kept, function.node.text()) is not None
    return holder.kind() == "return_statement" or "." in name
