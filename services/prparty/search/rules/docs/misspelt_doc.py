from collections import Counter
from collections.abc import Iterator

from prparty.search.analysis.edits.hunks import small_edits
from prparty.search.analysis.text.spelling import misspellings, new_words
from prparty.search.analysis.text.wording import closest_name, listed_names, words_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    watched = {file.path: file.digest(_spoilt) for file in files}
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


def _spoilt(file: FileChange) -> set[tuple[int, str]]:
    """The new words of doc comments that take the place of a word much like them."""
    words = [(line, word) for line, word, role in file.digest(new_words) if role == "comment"]
    lost = {
        line: Counter(words_in(old)) - Counter(words_in(new))
        for first, old, new in (small_edits(file) if words else ())
        for line in range(first, first + new.count("\n") + 1)
    }
    return {(line, word) for line, word in words if closest_name(word.lower(), lost.get(line, ()), 0.6)}


_SEND = "package mail\n\n// {0} delivers the {1}.\nfunc {0}() {{}}"

RULE = Rule(
    id="misspelt-doc",
    kind="docs/other",
    severity="low",
    about="""An edit turns a word of a doc comment into a known misspelling.

    A typo in a new comment is seldom worth a round of review, and is left alone, as are ordinary comments, quoted code
    and words that the file already had.""",
    check=AllFiles(check, digest=_spoilt, waits=True),
    languages=CODE | {"html"},
    fires=(Example("mail.go", _SEND.format("send", "mesage"), _SEND.format("send", "message")),),
    near_misses=(
        Example("mail.go", _SEND.format("Send", "message")),
        Example("mail.go", _SEND.format("Send", "mesage")),
    ),
)
