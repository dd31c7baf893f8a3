from collections.abc import Iterator

from prparty.search.analysis.text.documentation import Doc, documented
from prparty.search.analysis.text.wording import excerpt, stems_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE

_MOST_EDITS = 3  # a change with more is rewriting the file's comments, and may word them as it likes


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_new or file.is_deleted or len(file.source.hunks) > _MOST_EDITS:
        return
    for function, doc in file.after.shared(documented):
        old = file.shared(_old_docs).get(function.qualified_name) if file.after.line_map.is_changed(*doc.span) else None
        if not old or _code_of(old[0]) != _code_of(function):
            continue
        was, now = (stems_in(_summary(each).replace(function.name, "")) for each in (old[1], doc))
        lost, gained = (was - now) & stems_in(function.name), now - was - stems_in(_code_of(function))
        others = (other for other in file.after.document.functions if other.name != function.name)
        sibling = next((other for other in others if gained & stems_in(other.name)), None) if lost else None
        if sibling and len(gained) <= 3 and not (now - was) & stems_in(_code_of(function)):
            yield Hit(
                doc.line_at(len(doc.text) - len(doc.text.lstrip())),
                title=f"The doc comment of `{function.name}` now describes something else",
                explanation=f'The code is unchanged, but "{excerpt(_summary(doc), 80)}" drops the words of its name '
                f"for those of `{sibling.name}`.",
                fix=f"Say what `{function.name}` does.",
            )


def _old_docs(file: FileChange) -> dict[str, tuple[Function, Doc]]:
    return {function.qualified_name: (function, doc) for function, doc in file.before.shared(documented)}


def _code_of(function: Function) -> str:
    return function.node.text().replace(function.doc[0].text(), "")


def _summary(doc: Doc) -> str:
    return doc.text.strip().partition("\n\n")[0]


_FINDERS = 'def find_author(key):\n    """Looks up one {}."""\n    return rows[key]\n\ndef find_publisher(key): ...'

RULE = Rule(
    id="doc-changes-subject",
    kind="docs/outdated",
    severity="low",
    about="""An edit makes a doc comment speak of a sibling's subject in place of its own, while the code stays.

    The rule needs the text to lose a word of the function's name, and to gain only words that its code lacks.""",
    check=EachFile(check),
    languages=CODE,
    files="all",
    fires=(Example("books.py", _FINDERS.format("publisher"), before=_FINDERS.format("author")),),
    near_misses=(Example("books.py", _FINDERS.format("writer"), before=_FINDERS.format("author")),),
)
