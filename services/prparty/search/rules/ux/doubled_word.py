import re
from collections.abc import Iterator
from itertools import islice

from prparty.domain.documents import is_document, is_history
from prparty.domain.patterns import regex
from prparty.search.analysis.text.catalogues import is_translation
from prparty.search.analysis.text.documentation import prose
from prparty.search.analysis.text.user_text import Phrase, phrases
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.v1.finding_pb2 import Trait

# Small words that English never repeats, and most longer ones. "that that" and "log in in time" are fine.
_DOUBLED = regex(
    r"(?i)(?<![\w`'./-])(the|a|an|to|of|and|or|for|with|be|are|was|has|have|will|can|not|you|your|this|from|by|been|is"
    r"|(?P<noun>(?!that|very|really|blah|many|much|long|knock|test|night)[a-z]{4,20}))"
    r" \1(?![\w`'/-])"
)
_MOST = 5  # in one text; more is filler


def check(code: Code) -> Iterator[Hit]:
    if (is_history(code.path) and is_document(code.path)) or is_translation(code.path):
        return  # others wrote it
    if "orem ipsum" in code.document.text:
        return
    for phrase in (*code.shared(phrases), *code.shared(prose)):
        for match in islice(_DOUBLED.finditer(phrase.text), _MOST):
            is_parameter = (
                phrase.role == "comment" and "param" in phrase.text[max(match.start() - 40, 0) : match.start()]
            )
            # In a query or a comment, a noun is often a name and then its alias or description.
            is_name = match[1].isupper() or (match["noun"] is not None and not _is_plain_prose(match, phrase))
            if match[0].partition(" ")[2].islower() and not is_parameter and not is_name:
                yield Hit(
                    phrase.line_at(match.start()),
                    title=f'"{match[1]}" is written twice',
                    explanation=f'Readers will see "{match[0]}".',
                    fix=f'Remove one "{match[1]}".',
                    key=match[0],
                    kind="docs/other" if phrase.role == "comment" else None,
                    edit=(match[0], match[1]),
                    traits=(Trait.TRAIT_IN_DOCUMENTATION,) if phrase.role == "document" else (),
                )


def _is_plain_prose(match: re.Match[str], phrase: Phrase) -> bool:
    if phrase.role == "document":
        return match[1].endswith("s")  # others are mostly commands and their arguments
    return phrase.role in ("page", "translated", "label") and match[1].islower()


RULE = Rule(
    id="doubled-word",
    kind="ux/copy",
    severity="low",
    about="""A word is repeated in a page, a message, a document or a doc comment.

    The eye skips it when writing, and trips on it when reading.""",
    check=EachSide(check),
    fires=(
        Example("note.html", "<p>You will be able able to pay.</p>"),
        Example("Note.jsx", "const Note = () => <p>Open the the settings.</p>;"),
    ),
    near_misses=(
        Example("terms.md", "Lorem ipsum dolor sit amet.\n\nNulla a a quam."),
        Example("orders.py", 'rows = run("select id from orders orders")'),
        Example("CHANGELOG.md", "* Add a link to to the guide"),
        Example("README.md", "Say that that option is off, and go to to-do lists."),
    ),
)
