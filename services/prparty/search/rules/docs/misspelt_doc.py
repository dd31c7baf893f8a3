from collections.abc import Iterator

from prparty.domain.changes import merge_spans, overlaps
from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.testing.reach import is_exported
from prparty.search.analysis.text.documentation import documented
from prparty.search.analysis.text.spelling import misspellings, new_words
from prparty.search.analysis.text.wording import closest_name, listed_names, words_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    watched = {file.path: file.digest(_watched) for file in files}
    found = [each for each in change.shared(misspellings) if (each.line, each.word) in watched.get(each.path, ())]
    for typo in found[:1]:
        others = listed_names(list(dict.fromkeys(each.word for each in found if each.word != typo.word)))
        yield Hit(
            typo.line,
            title=f'"{typo.word}" is misspelt in a doc comment',
            explanation="Editors show it to everyone who uses this code."
            + (f" The same goes for {others}." if others else ""),
            fix=typo.fix,
            edit=typo.edit,
            path=typo.path,
        )


def _watched(file: FileChange) -> set[tuple[int, str]]:
    """The new words that describe a public function, or that spoil a word which was right."""
    words = [(line, word) for line, word, role in file.digest(new_words) if role == "comment"]
    if not words or file.language not in CODE:
        return set(words)
    public = merge_spans([doc.span for each, doc in file.after.shared(documented) if _is_published(each, file.after)])
    lost = {
        line: set(words_in(old)) - set(words_in(new))
        for first, old, new in small_edits(file)
        for line in range(first, first + new.count("\n") + 1)
    }
    return {
        (line, word)
        for line, word in words
        if overlaps(public, line, line) or closest_name(word.lower(), lost.get(line, ()), 0.6)
    }


def _is_published(function: Function, code: Code) -> bool:
    """Where a language has a form for doc comments, the plain form is only a note."""
    is_note = code.language not in ("go", "ruby") and function.doc[0].text().startswith(("//", "#"))
    return not is_note and is_exported(function, code)


_SEND = "package mail\n\n// {0} delivers the {1}.\nfunc {0}() {{}}"

RULE = Rule(
    id="misspelt-doc",
    kind="docs/other",
    severity="low",
    about="""A word in a public function's doc comment is a known misspelling.

    In other doc comments, only a word that an edit spoils counts. Ordinary comments, quoted code and words that the
    file already had are left alone.""",
    check=AllFiles(check, digest=_watched, waits=True),
    languages=CODE | {"html"},
    fires=(
        Example("mail.go", _SEND.format("Send", "mesage")),
        Example("mail.go", _SEND.format("send", "mesage"), _SEND.format("send", "message")),
    ),
    near_misses=(
        Example("mail.go", _SEND.format("Send", "message")),
        Example("mail.go", _SEND.format("send", "mesage")),
        Example("mail.js", "// delivers the mesage\nexport function send() {}"),
    ),
)
