"""Files, connections, results and timers that a function opens and then neither closes nor hands on."""

from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.engine.subjects import Code
from prparty.syntax.calls import Call, as_call
from prparty.syntax.languages import JAVASCRIPT
from prparty.syntax.nodes import offset, text_of

# Each group is named for what is opened.
_OPENERS = {
    "python": regex(
        r"(?P<file>(?:io\.|codecs\.|gzip\.|tarfile\.)?open|(?:zipfile\.)?ZipFile)$|(?P<connection>(?:sqlite3|psycopg2?|pymysql)\.connect|socket\.socket)$"
    ),
    "go": regex(
        r"(?P<file>os\.(?:Open|Create|OpenFile|CreateTemp))$|(?P<ticker>time\.NewTicker)$|(?P<connection>net\.Dial\w*)$"
        r"|(?P<response>http\.(?:Get|Post|PostForm|Head)|[\w.]*[cC]lient\.Do)$"
        r"|(?P<result>(?:[\w.]*\.)?(?:db|DB|tx|conn|stmt)\.Queryx?(?:Context)?)$"
    ),
    "java": regex(
        r"(?P<file>File(?:InputStream|OutputStream|Reader|Writer)|Files\.(?:lines|walk|list|new\w+))$|(?P<connection>\w*(?:[sS]ource|Manager)\.getConnection)$"
    ),
    "ruby": regex(r"(?P<file>File\.(?:open|new))$"),
    "javascript": regex(r"(?P<connection>[\w.]*[pP]ool\.(?:connect|getConnection)|[\w.]*\.createQueryRunner)$"),
}
_CUES = ("pen", "Zip", "onnect", "socket", "Create", "Ticker", "Dial", "http.", ".Do(", ".Query", "File")
_CLOSES = regex(r"(?i)\.(?:body\.)?(?:close|stop|release|end|destroy)\b")
_ONLY_READS = regex(r"(?:json|yaml|csv|pickle|toml|io|ioutil|bufio|fmt|shutil|xml|JSON|YAML)\.|print$")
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
        if (
            call
            and node.kind() != "resource"
            and not call.node.field("block")
            and (opened := openers.match(call.callee))
        ):
            name, function = targets[0].text(), code.document.function_around(node, named=True)
            is_declared_here = code.language != "go" or node.kind() == "short_var_declaration"
            if function and is_declared_here and name != "_" and function.name != "main":
                later = code.document.nodes(*code.grammar.identifiers, within=function.node)
                mentions = [use for use in later if use.text() == name and offset(use) != offset(targets[0])]
                if all(_keeps_open(mention, code) for mention in mentions):
                    found.append(Leak(call, name, opened.lastgroup or ""))
    return found


def _keeps_open(mention: SgNode, code: Code) -> bool:
    """Whether this use neither closes the thing nor gives it to someone who might."""
    node, parent = mention, mention.parent()
    if parent and parent.kind() == "selector_expression" and text_of(parent.field("field")) == "Body":
        node, parent = parent, parent.parent()
    if parent is None:
        return True
    if parent.kind() in _MEMBERS:
        return not _CLOSES.match(parent.text(), len(node.text()))
    outer = as_call(parent.parent(), code.grammar) if parent.kind() in ("arguments", "argument_list") else None
    return bool(_ONLY_READS.match(outer.callee)) if outer else parent.kind() in _HARMLESS
