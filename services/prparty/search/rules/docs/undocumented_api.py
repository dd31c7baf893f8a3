from collections.abc import Iterator

from prparty.search.analysis.testing.reach import NewFunction, added_functions, is_exported
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.functions import Function
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line, text_of

_FEWEST_NEIGHBOURS = 4  # fewer show no custom
_SHORTEST = 5  # lines; a shorter function is as quick to read as its description
_SHORTEST_METHOD = 15  # its class explains much of it


def check(_: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    bare = [new for file in files for new in file.digest(_bare_functions)]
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


def _bare_functions(file: FileChange) -> list[NewFunction]:
    added = [] if file.is_new or file.source.hunks_only else file.digest(added_functions)
    bare = [new for new in added if _is_long(new) and _lacks_doc(new.function, file.after)]
    return bare if bare and _documents_everything(file) else []


def _is_long(new: NewFunction) -> bool:
    return new.span[1] - new.span[0] >= (_SHORTEST_METHOD if new.function.owner else _SHORTEST)


def _lacks_doc(function: Function, code: Code) -> bool:
    """One with a decorator, or one that calls its parent's, is usually explained where it is first declared."""
    is_inherited = bool(function.decorators) or "super" in text_of(function.body)
    return not function.doc and not is_inherited and is_exported(function, code)


def _documents_everything(file: FileChange) -> bool:
    public = [function for function in file.before.document.functions if is_exported(function, file.before)]
    return len(public) >= _FEWEST_NEIGHBOURS and all(function.doc for function in public)


_OLD = "".join(f'def step_{n}():\n    """Does its part."""\n\n' for n in range(4))
_NEW = "def forward(mail):\n" + "    mail = send(mail)\n" * _SHORTEST

RULE = Rule(
    id="undocumented-api",
    kind="docs/missing",
    severity="low",
    about="""A new public function has no doc comment, in a file where four or more others all have one.

    The rule follows the file's own custom, speaks once for a change, and leaves short functions and methods alone.""",
    check=AllFiles(check, digest=_bare_functions),
    languages=CODE,
    whole_files=True,
    fires=(Example("mail.py", _OLD + _NEW, before=_OLD),),
    near_misses=(
        Example("mail.py", _OLD + "def forward(mail):\n" + "    send(mail)\n" * 2, before=_OLD),
        Example("mail.py", f"{_OLD}def bin(): ...\n{_NEW}", before=f"{_OLD}def bin(): ...\n"),
    ),
)
