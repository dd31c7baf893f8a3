from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.search.analysis.text.comment_edits import edits_only_comments
from prparty.search.analysis.text.documentation import Doc, doc_of, doc_of_type, docs_in_view
from prparty.search.analysis.text.wording import excerpt, identifiers_in, stems_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE, is_test_path
from prparty.syntax.nodes import first_line, text_of

_MOST_TWINS = 3  # a text that many functions share is a general one


def check(code: Code) -> Iterator[Hit]:
    if not any(_is_repeated(doc, code) for doc in code.shared(docs_in_view)):
        return
    by_summary = defaultdict(list)
    for each in (docs := _all_docs(code)):
        by_summary[each.summary].append(each)
    edited = [each for each in docs if code.line_map.is_changed(min(each.doc.span[0], each.line), each.doc.span[1] + 1)]
    for copy in edited:
        if is_test_path(code.path) and not code.file.shared(edits_only_comments):
            continue  # few read a new test's description, but one that was right should stay so
        said, twins = stems_in(copy.summary), by_summary[copy.summary]
        for original in twins if len(twins) <= _MOST_TWINS and not copy.summary.startswith(("@", "Deprecated")) else ():
            if _is_sibling(original, copy, code) and _fits_better(said, stems_in(original.name), stems_in(copy.name)):
                yield Hit(
                    copy.doc.line_at(len(copy.doc.text) - len(copy.doc.text.lstrip())),
                    title=f"`{copy.name}` has the doc comment of `{original.name}`",
                    explanation=f'"{excerpt(copy.summary, 90)}" describes `{original.name}` on line {original.line}, '
                    "so it misleads whoever reads it here.",
                    fix=f"Say what `{copy.name}` does.",
                    key=f"{copy.name} {copy.summary}",
                )
                break


def _is_sibling(original: "_Documented", copy: "_Documented", code: Code) -> bool:
    """A wrapper rightly shares the description of what it calls. A Go comment's first word is doc-wrong-name's."""
    is_misnamed = code.language == "go" and copy.summary.startswith(original.name)
    is_alike = (original.node.kind() in code.grammar.classes) == (copy.node.kind() in code.grammar.classes)
    return is_alike and not is_misnamed and original.name not in identifiers_in(copy.node.text())


def _fits_better(said: set[str], theirs: set[str], mine: set[str]) -> bool:
    """The text has the words that set the other's name apart, and none that set this one's apart."""
    only_theirs, only_mine = theirs - mine, mine - theirs
    if len(said) <= 2 or len(mine) < 2 or not only_theirs or not only_mine:
        return False
    return len(said & only_theirs) * 2 >= len(only_theirs) and said.isdisjoint(only_mine)


def _is_repeated(doc: Doc, code: Code) -> bool:
    """A quick test, since reading every doc comment of the file is slow."""
    opening = _bare(doc.text.strip().partition("\n")[0])
    return code.line_map.is_changed(doc.span[0] - 1, doc.span[1] + 1) and code.shared(_comment_lines)[opening] > 1


def _comment_lines(code: Code) -> Counter[str]:
    return Counter(map(_bare, code.document.lines))


def _bare(line: str) -> str:
    return " ".join(line.split()).strip(" \"'/*#")


class _Documented(NamedTuple):
    name: str
    line: int
    doc: Doc
    summary: str
    node: SgNode


def _all_docs(code: Code) -> list[_Documented]:
    document = code.document
    docs = [(function.node, function.name, doc_of(function)) for function in document.functions]
    docs += [(node, text_of(node.field("name")), doc_of_type(node)) for node in document.nodes(*code.grammar.classes)]
    return [_Documented(name, first_line(node), doc, _summary(doc), node) for node, name, doc in docs if doc]


def _summary(doc: Doc) -> str:
    return " ".join(doc.text.strip().partition("\n\n")[0].split())


_PAIR = 'def lock_account():\n    """Locks the user\'s account."""\n\ndef {}():\n    """Locks the user\'s account."""'

RULE = Rule(
    id="copied-doc",
    kind="docs/outdated",
    severity="low",
    about="""A function or class has a sibling's doc comment, word for word, and the words fit the sibling.

    It was copied and not edited. Variants of one function that share a description are left alone, as are
    wrappers and new tests.""",
    check=EachSide(check),
    languages=CODE,
    files="all",
    fires=(Example("users.py", _PAIR.format("delete_account")),),
    near_misses=(
        Example("users.py", _PAIR.format("account_command") + "\n    lock_account()"),
        Example("users.py", _PAIR.format("lock_account_now")),
        Example("tests/test_users.py", _PAIR.format("delete_account")),
    ),
)
