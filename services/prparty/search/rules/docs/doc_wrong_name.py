import re
from collections.abc import Iterator
from itertools import takewhile

from prparty.domain.patterns import regex
from prparty.search.analysis.text.documentation import Doc, doc_of_type, documented
from prparty.search.analysis.text.wording import identifiers_in, stems_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.nodes import first_line, text_of

_OPENING = regex(r"([A-Za-z]\w*) (?:[a-z]+s|will|can|should)\b")
_COMPOUND = regex(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]")


def check(code: Code) -> Iterator[Hit]:
    for name, doc in _declarations(code):
        opening = _OPENING.match(doc.text)
        written = opening[1] if opening else name
        if (
            written.lower() != name.lower()
            and name not in doc.text.partition("\n")[0]
            and written not in identifiers_in(_heading_under(doc, code))
            and _is_a_name(written, name, code)
            and not _is_said_earlier(written, name, code)
        ):
            yield Hit(
                doc.span[0],
                title=f"The comment on `{name}` calls it `{written}`",
                explanation=f"`go doc` shows it under `{name}`, and a reader goes looking for `{written}`.",
                fix=f"Start the comment with `{name}`.",
                key=f"{name} {written}",
                edit=(written, name),
            )


def _declarations(code: Code) -> Iterator[tuple[str, Doc]]:
    yield from ((function.name, doc) for function, doc in code.shared(documented))
    for node in code.document.nodes("type_spec"):
        if (doc := doc_of_type(node)) and code.line_map.is_changed(doc.span[0], first_line(node)):
            yield text_of(node.field("name")), doc


def _is_said_earlier(written: str, name: str, code: Code) -> bool:
    """Renaming an interface's method leaves the same slip on each implementation."""
    earlier = takewhile(lambda file: file is not code.file, code.file.change.files.values())
    slip = re.compile(rf"(?m)^// {written} .*\n(?://.*\n){{0,20}}func .*\b{re.escape(name)}\(")
    texts = (file.source.after for file in earlier if name in file.added_text)
    return code is code.file.after and any(map(slip.search, texts))


def _heading_under(doc: Doc, code: Code) -> str:
    """A comment may well start with a parameter or a type that it names."""
    return "".join(code.document.lines[doc.span[1] : doc.span[1] + 1])


def _is_a_name(word: str, name: str, code: Code) -> bool:
    """As opposed to the first word of an ordinary sentence."""
    if _COMPOUND.search(word):
        return not stems_in(word).isdisjoint(stems_in(name)) or f"{word}(" in code.document.text
    return word[0].isupper() and any(
        f"{mark} {word}(" in code.file.source.before + code.document.text for mark in ("func", ")")
    )


RULE = Rule(
    id="doc-wrong-name",
    kind="docs/outdated",
    severity="low",
    about="""A Go doc comment starts with the name of something else.

    It is left from a rename or a copy. Comments that start as ordinary sentences are left alone.""",
    check=EachSide(check),
    languages={"go"},
    fires=(
        Example("mail.go", "package mail\n\n// SendOne delivers the messages.\nfunc SendAll() {}"),
        Example("mail.go", "package mail\n\n// MailBox holds messages.\ntype MailQueue struct{}"),
    ),
    near_misses=(
        Example("mail.go", "package mail\n\n// rawMail holds no body.\nfunc wrapMail(m rawMail) {}"),
        Example("mail.go", "package mail\n\n// This delivers the messages.\nfunc SendAll() {}"),
    ),
)
