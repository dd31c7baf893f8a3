from collections import Counter
from collections.abc import Iterator

from prparty.domain.documents import is_document
from prparty.domain.patterns import regex
from prparty.search.analysis.text.documentation import documented, outside_code_blocks, prose
from prparty.search.analysis.text.wording import IDENTIFIER, closest_name, identifiers_in, name_counts, words_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange
from prparty.syntax.languages import CODE

# Only what can be nothing but a name: two or more words joined by capitals or underscores.
_NAME = regex(r"(?<![\w/-])(?:[A-Za-z][a-z0-9]+(?:[A-Z][a-z0-9]+)+|[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+)(?![\w/*-])")
_QUOTED = regex(r"`([^`\n]{1,120})`")
_ENDING = regex(r"\d+|[eds]{1,3}(?![a-z])|[EDS]{1,3}(?![A-Za-z])")
_NEARBY = 25  # lines of a document within which an example and its text belong together
_HISTORY = regex(r"(?i)change|release|upgrad|migrat|history|news")
_CONTRAST = regex(
    r"(?i)\b(?:unlike|like|similar|same as|instead|otherwise|would|see|former|previous|renamed|deprecated"
    r"|e\.g|example|such as|swagger:)|(?-i:@[A-Z])"
)


def check(code: Code) -> Iterator[Hit]:
    mentions = _in_document(code) if is_document(code.path) else _in_doc_comments(code)
    for name, line, surroundings in mentions:
        if (meant := _meant(name, surroundings)) and _is_likely(name, meant, code) and not _is_known(name, code):
            yield Hit(
                line,
                title=f"The text says `{name}` where the code has `{meant}`",
                explanation=f"`{name}` appears nowhere in the code beside it, so a reader who uses that name gets "
                "an error or no effect.",
                fix=f"Write `{meant}`.",
                key=name,
                edit=(name, meant),
            )


def _in_doc_comments(code: Code) -> Iterator[tuple[str, int, set[str]]]:
    for function, doc in code.shared(documented) if code.language in CODE else ():
        matches = [match for match in _NAME.finditer(doc.text) if match.start() or code.language != "go"]
        if matches:
            described_names = identifiers_in(doc.text)
            used = set(_NAME.findall(function.node.text())) - described_names
            for match in matches:
                line = doc.line_at(match.start())
                text = code.document.lines[line - 1]
                if (
                    not _CONTRAST.search(doc.text[max(match.start() - 80, 0) : match.start()] + text)
                    and "param" not in text
                ):
                    # Past its first line, a comment that names a look-alike of its function means that other one.
                    is_opening = "\n" not in doc.text[: match.start()].strip()
                    yield match[0], line, used if is_opening else used - {function.name}


def _in_document(code: Code) -> Iterator[tuple[str, int, set[str]]]:
    if _HISTORY.search(code.path):
        return
    samples = code.shared(_sample_lines)
    for phrase in code.shared(prose):
        quoted = [] if _CONTRAST.search(phrase.text) else _QUOTED.findall(phrase.text)
        if names := [name for name in quoted if _NAME.fullmatch(name)]:
            nearby = " ".join(samples.get(line, "") for line in range(phrase.line - _NEARBY, phrase.line + _NEARBY))
            # What the text also mentions is another thing, not the right name for this one.
            shown = set(_NAME.findall(nearby)) - code.shared(_quoted_names)
            yield from ((name, phrase.line, shown) for name in names)


def _sample_lines(code: Code) -> dict[int, str]:
    samples = dict(enumerate(code.document.lines, 1))
    for phrase in outside_code_blocks(code.document.lines):
        if not (code.path.endswith(".rst") and phrase.text.startswith("   ")):
            del samples[phrase.line]
    return samples


def _quoted_names(code: Code) -> set[str]:
    return set(_QUOTED.findall(code.document.text))


def _is_likely(name: str, meant: str, code: Code) -> bool:
    """A text rightly names relatives of what its code shows, unless a guide's own example defines the thing."""
    if _is_misspelling(name, meant):
        return True
    was_right = code is code.file.after and f"`{meant}`" in code.file.removed_text
    return is_document(code.path) and (was_right or f"class {meant}" in code.document.text)


def _is_misspelling(name: str, meant: str) -> bool:
    """A plural or another number makes a name of its own."""
    is_relative = _ENDING.sub("", name) == _ENDING.sub("", meant) and name.lower() != meant.lower()
    return not is_relative and closest_name(name, [meant], 0.92) is not None


def _is_known(name: str, code: Code) -> bool:
    return name in code.shared(_names_in_code) or name in code.file.change.shared(_names_in_related_code)


def _names_in_code(code: Code) -> set[str]:
    if is_document(code.path):
        return identifiers_in("\n".join(code.shared(_sample_lines).values()))
    docs = [doc.text for _, doc in code.shared(documented)]
    return set(code.shared(name_counts) - Counter(IDENTIFIER.findall("\n".join(docs))))


def _names_in_related_code(change: WholeChange) -> set[str]:
    return identifiers_in("\n".join(file.text for path, file in change.related.items() if not is_document(path)))


def _meant(name: str, candidates: set[str]) -> str | None:
    """The one name of the same style that differs by a single word, or only in its spelling."""
    words = words_in(name)

    def is_slip(other: str) -> bool:
        theirs = words_in(other)
        if (other.isupper(), other[0].isupper(), "_" in other) != (name.isupper(), name[0].isupper(), "_" in name):
            return False
        if len(theirs) == len(words) and sum(a != b for a, b in zip(words, theirs, strict=True)) == 1:
            is_distinctive = name.isupper() or (len(words) > 2 and not name.islower())
            return is_distinctive or closest_name(name, [other], 0.85) is not None
        return abs(len(name) - len(other)) <= 2 and name[0] == other[0] and bool(closest_name(name, [other], 0.92))

    slips = [other for other in candidates if other != name and is_slip(other)]
    return slips[0] if len(slips) == 1 else None


_SENDER = 'def sender():\n    """Reads the {} setting."""\n    return settings.MAIL_SENDER'
_GUIDE = "```python\nclass SlowMailBackend: ...\n```\n\nThen register `{}`."

RULE = Rule(
    id="doc-unknown-name",
    kind="docs/outdated",
    severity="low",
    about="""A doc comment or a guide names something that is a near miss of a name in the code beside it.

    The rule needs exactly one likely name in the function's body or the nearby example. In a doc comment, only the
    spelling may differ. Plurals, comparisons with other things and release notes are left alone.""",
    check=EachSide(check),
    languages=CODE | {"markdown", "text"},
    whole_files=True,
    fires=(
        Example("mail.py", _SENDER.format("MAIL_SENDR")),
        Example("guide.md", _GUIDE.format("SlowSmsBackend")),
    ),
    near_misses=(
        Example("mail.py", _SENDER.replace("Reads the", "It would be read from\n   ").format("MAIL_SENDR")),
        Example("mail.py", _SENDER.format("MAIL_FROM")),
        Example("mail.py", _SENDER.format("MAIL_SENDERS")),
        Example(
            "key.ts", "/**\n * Replaces the key.\n * Only one is read by loadShopKey.\n */\nfunction setShopKey() {}"
        ),
        Example("mail.py", 'def sender():\n    """Unlike MAIL_FROM, it is fixed."""\n    return settings.MAIL_SENDER'),
        Example("guide.md", _GUIDE.format("SlowMailBackend")),
    ),
)
