"""Doc comments and the prose of documents."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.domain.documents import is_document
from prparty.domain.patterns import regex
from prparty.search.analysis.text.user_text import Phrase
from prparty.search.engine.subjects import Code
from prparty.syntax.functions import Function, comments_above, declaration_of
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, parts, span

_MARKS = regex(r"""(?m)^[ \t]*(?:[rR]?"{3}|'{3}|/\*+|//+|#+|\*(?!/))?[ \t]?|(?:"{3}|'{3}|\*/)$""")
_DIRECTIVE = regex(r"\s*(?:go:|nolint|eslint|@ts-|biome-|prettier-|rubocop|TODO|FIXME|NOTE|swagger:|[-=*#]{3})")
_TEMPLATE_COMMENT = regex(r"\{% comment\b[^%]{0,200}%\}")
_LONGEST = 60  # lines from a comment to the function that it documents


class Doc(NamedTuple):
    text: str  # without comment marks; its lines are the file's
    span: Span

    def line_at(self, position: int) -> int:
        return self.span[0] + self.text.count("\n", 0, position)


def doc_of(function: Function) -> Doc | None:
    """Of several `/** */` blocks, the last is the function's."""
    blocks = [index for index, node in enumerate(function.doc) if node.text().startswith("/**")]
    return doc_from(function.doc[max(blocks, default=0) :])


def doc_of_type(node: SgNode) -> Doc | None:
    """The docstring of a class, or the comments above a class or type."""
    opening = parts(next(iter(parts(node.field("body"))), None))[:1] if node.kind() == "class_definition" else []
    docstring = [string for string in opening if string.kind() == "string"]
    parent = node.parent()
    statement = parent if parent and parent.kind() == "type_declaration" else declaration_of(node)
    return doc_from(docstring or comments_above(statement))


def doc_from(nodes: list[SgNode]) -> Doc | None:
    text = _MARKS.sub("", "\n".join(node.text() for node in nodes)) if nodes else ""
    return (
        Doc(text, (first_line(nodes[0]), span(nodes[-1])[1])) if text.strip() and not _DIRECTIVE.match(text) else None
    )


def documented(code: Code) -> list[tuple[Function, Doc]]:
    """The named functions with a doc comment, where either is in view. Use it as `code.shared(documented)`."""
    functions = {first_line(function.node): function for function in code.functions if function.name}
    # A comment stands outside its function, so a change to the comment alone leaves the function out of view.
    last_comments = {span(region)[1]: region for region in code.regions if region.kind().endswith("comment")}
    for line, comment in last_comments.items():
        below = None if line + 1 in last_comments else comment.next()
        while below and below.kind() in (*code.grammar.comments, "decorator") and first_line(below) <= line + _LONGEST:
            below = below.next()
        if below and below.kind() not in code.grammar.comments:
            nodes = code.document.nodes(*code.grammar.functions, *code.grammar.closures, within=below)[:1]
            functions |= {first_line(node): Function(node, code.grammar) for node in nodes}
    return [(function, doc) for function in functions.values() if function.name and (doc := doc_of(function))]


def docs_in_view(code: Code) -> list[Doc]:
    """Those of functions and classes, and every `/** */` block. Use it as `code.shared(docs_in_view)`."""
    docs = [doc for _, doc in code.shared(documented)]
    blocks = [doc_from([node]) for node in code.nodes(*code.grammar.comments) if node.text().startswith("/**")]
    docstrings = [doc_from(parts(node)) for node in code.nodes("expression_statement") if is_docstring(node, code)]
    return list(dict.fromkeys([*docs, *filter(None, blocks + docstrings)]))


def is_docstring(statement: SgNode, code: Code) -> bool:
    return code.language == "python" and [part.kind() for part in parts(statement)] == ["string"]


def prose(code: Code) -> list[Phrase]:
    """The changed lines of a document outside its code blocks ("document"), or changed doc comments ("comment")."""
    if is_document(code.path):
        found = outside_code_blocks(code.document.lines)
    elif code.language in CODE:
        found = (Phrase(doc.text, doc.span[0], "comment") for doc in code.shared(docs_in_view))
    else:
        found = _template_comments(code) if code.language == "html" else iter(())
    return [phrase for phrase in found if code.line_map.is_changed(phrase.line, phrase.line_at(len(phrase.text)))]


def outside_code_blocks(lines: list[str]) -> Iterator[Phrase]:
    in_fence = False
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("```", "~~~")):
            in_fence = not in_fence
        elif not in_fence:
            yield Phrase(line, number, "document")


def _template_comments(code: Code) -> Iterator[Phrase]:
    """By custom, a template's first comment block documents it."""
    text = code.document.text
    if opening := _TEMPLATE_COMMENT.search(text):
        body = text[opening.end() :].partition("{% endcomment")[0]
        yield Phrase(body, text.count("\n", 0, opening.end()) + 1, "comment")
