from collections.abc import Iterator

from prparty.search.analysis.testing.reach import is_exported, new_functions
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_FEWEST_NEIGHBOURS = 4
_SHORTEST = 5  # lines


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    searched = {file for file in files if not file.is_new}
    bare = [
        new
        for new in change.shared(new_functions)
        if new.file in searched and new.span[1] - new.span[0] >= _SHORTEST and _lacks_doc(new.function, new.file.after)
    ]
    bare = [new for new in bare if new.file.shared(_documents_everything)]
    if bare:
        first = bare[0]
        others = ", ".join(f"`{new.name}`" for new in bare[1:4])
        yield Hit(
            first_line(first.function.node),
            title=f"`{first.name}` is public and has no doc comment",
            explanation="Every other public function of this file has one, so callers will look for it."
            + (f" The same goes for {others}." if others else ""),
            fix=f"Say what `{first.name}` does and returns, in the style of its neighbours.",
            path=first.file.path,
        )


def _lacks_doc(function: Function, code: Code) -> bool:
    """One with a decorator, or one that calls its parent's, is usually explained where it is first declared."""
    is_inherited = bool(function.decorators) or "super" in text_of(function.body)
    return not function.doc and not is_inherited and is_exported(function, code)


def _documents_everything(file: FileChange) -> bool:
    public = [function for function in file.before.document.functions if is_exported(function, file.before)]
    return len(public) >= _FEWEST_NEIGHBOURS and all(function.doc for function in public)


_OLD = "".join(f'def {name}():\n    """Does its part."""\n\n' for name in ("draft", "sign", "send", "archive"))
_NEW = "def forward(mail, to):\n    new = draft()\n    new.text = mail\n    new.to = to\n    sign(new)\n    send(new)"

RULE = Rule(
    id="undocumented-api",
    kind="docs/missing",
    severity="low",
    about="""A new public function has no doc comment, in a file where all the others have one.

    The rule follows the file's own custom, speaks once for a change, and leaves short functions alone.""",
    check=AllFiles(check),
    languages=CODE,
    whole_files=True,
    fires=(Example("mail.py", _OLD + _NEW, before=_OLD),),
    near_misses=(Example("mail.py", f"{_OLD}def bin(): ...\n{_NEW}", before=f"{_OLD}def bin(): ...\n"),),
)
