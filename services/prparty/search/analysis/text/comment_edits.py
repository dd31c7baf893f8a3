"""Comments that a change rewords while the code that they describe stays as it was."""

from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.text.documentation import is_docstring
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.nodes import first_line, span, text_of

_MOST_EDITS = 2  # in one comment
_LONGEST_SUBJECT = 60  # lines


class CommentEdit(NamedTuple):
    span: Span  # of the edited lines, on the new side
    old: str
    new: str
    subject: str  # the code that the comment describes, without comments
    names: str  # of the functions and classes around it


def comment_edits(file: FileChange) -> Iterator[CommentEdit]:
    """The edits of a few lines. A comment that is rewritten at length was thought about."""
    edits = list(small_edits(file))
    after = file.after
    comments = _comments_by_line(after) if edits else {}
    for first, old, new in edits:
        last = first + new.count("\n")
        if first not in comments or last not in comments:
            continue
        bottom = last
        while bottom + 1 in comments and _stands_alone(comments[bottom + 1], after):
            bottom += 1
        top = first
        while top - 1 in comments:
            top -= 1
        if sum(top <= hunk.new_start <= bottom for hunk in file.source.hunks) > _MOST_EDITS:
            continue
        start, end = _subject_lines(comments[bottom], after)
        start = min(start, first)
        subject = _code_within(after, start, end)
        follow = after.line_map.follow
        if subject and subject == _code_within(file.before, follow(start), follow(end + 1) - 1):
            old_comments = file.before.shared(_all_comments)
            was = "\n".join(old_comments.get(follow(first) + index, "") for index in range(old.count("\n") + 1))
            now = "\n".join(after.shared(_all_comments).get(line, "") for line in range(first, last + 1))
            names = " ".join(text_of(node.field("name")) for node in comments[first].ancestors())
            yield CommentEdit((first, last), was, now, subject, names)


def edits_only_comments(file: FileChange) -> bool:
    return file.before.shared(code_without_comments) == file.after.shared(code_without_comments)


def code_without_comments(code: Code) -> str:
    return _code_within(code, 1, len(code.document.lines))


def _comments_by_line(code: Code) -> dict[int, SgNode]:
    docstrings = [node for node in code.nodes("expression_statement") if is_docstring(node, code)]
    spans = ((node, *span(node)) for node in (*code.nodes(*code.grammar.comments), *docstrings))
    return {line: node for node, first, last in spans for line in range(first, last + 1)}


def _stands_alone(comment: SgNode, code: Code) -> bool:
    return comment.text().startswith(code.document.lines[first_line(comment) - 1].strip())


def _subject_lines(comment: SgNode, code: Code) -> Span:
    """A docstring describes what holds it, a trailing comment its line or block, and others the paragraph below."""
    first, last = span(comment)
    if not _stands_alone(comment, code):
        opens_block = code.document.lines[first - 1].replace(comment.text(), "").rstrip().endswith((":", "{"))
        return first, min(span(comment.parent() or comment)[1], last + _LONGEST_SUBJECT) if opens_block else last
    body = comment.parent()
    if comment.kind() == "expression_statement" and body and (holder := body.parent()):
        return first_line(holder), min(span(holder)[1], last + _LONGEST_SUBJECT)
    end, below = last, comment.next()
    while below and first_line(below) <= end + 1 and end < last + _LONGEST_SUBJECT:
        if below.kind() in code.grammar.comments and end > last:
            break
        end, below = span(below)[1], below.next()
    return first, min(end, last + _LONGEST_SUBJECT)


def _code_within(code: Code, first: int, last: int) -> str:
    """Without comments and layout."""
    lines = code.document.lines[max(first, 1) - 1 : last]
    comments = code.shared(_all_comments)
    kept = (line.replace(comments.get(n, "\0"), "") for n, line in enumerate(lines, max(first, 1)))
    return " ".join(" ".join(kept).split())


def _all_comments(code: Code) -> dict[int, str]:
    """The part of each line that is comment."""
    docstrings = [node for node in code.document.nodes("expression_statement") if is_docstring(node, code)]
    return {
        line: text.rstrip("\r")
        for node in (*code.document.nodes(*code.grammar.comments), *docstrings)
        for line, text in enumerate(node.text().split("\n"), first_line(node))
    }
