from collections.abc import Iterator

from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.text.spelling import misspellings, new_words
from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    paths = {file.path for file in files if is_kept_tidy(file)}
    found = [each for each in change.shared(misspellings) if each.path in paths and each.role == "comment"]
    for typo in found[:1]:
        others = listed_names(list(dict.fromkeys(each.word for each in found if each.word != typo.word)))
        yield Hit(
            typo.line,
            title=f'"{typo.word}" is misspelt in a doc comment',
            explanation="This comment is the documentation that users of the code read."
            + (f" The same goes for {others}." if others else ""),
            fix=typo.fix,
            edit=typo.edit,
            path=typo.path,
        )


_SEND = 'def send():\n    """Delivers the %s."""'

RULE = Rule(
    id="misspelt-doc",
    kind="docs/other",
    severity="low",
    about="""A word in a published doc comment is a known misspelling.

    That is a docstring with Sphinx's markup, or the comment that documents a template. Other comments, quoted code,
    samples and words that the file already had are left alone. The rule speaks once for a change.""",
    check=AllFiles(check, digest=new_words, waits=True),
    languages={"python", "html"},
    fires=(
        Example("mail.py", _SEND % "mesage to the :py:obj:`outbox`"),
        Example("card.html", "{% comment %}\nShows the mesage.\n{% endcomment %}"),
    ),
    near_misses=(
        Example("mail.py", _SEND % "mesage"),
        Example("examples/mail.py", _SEND % "mesage to the :py:obj:`outbox`"),
    ),
)
