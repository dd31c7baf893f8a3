from collections.abc import Iterator

from prparty.search.analysis.text.spelling import misspellings, new_words
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    paths = {file.path for file in files}
    for typo in change.shared(misspellings):
        if typo.path in paths and typo.role == "comment":
            yield Hit(
                typo.line,
                title=f'"{typo.word}" is misspelt in a doc comment',
                explanation="Editors and generated references show it to everyone who uses this code.",
                fix=typo.fix,
                edit=typo.edit,
                path=typo.path,
            )


RULE = Rule(
    id="misspelt-doc",
    kind="docs/other",
    severity="low",
    about="""A word in a doc comment is a known misspelling.

    Ordinary comments, quoted code and words that the file already had are left alone.""",
    check=AllFiles(check, digest=new_words, waits=True),
    languages=CODE | {"html"},
    fires=(Example("mail.go", "package mail\n\n// Send delivers the mesage.\nfunc Send() {}"),),
    near_misses=(Example("mail.go", "package mail\n\n// Send delivers the message.\nfunc Send() {}"),),
)
