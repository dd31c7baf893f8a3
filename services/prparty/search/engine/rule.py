"""What a rule is. docs/writing-rules.md shows how to write one."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from ast_grep_py import SgNode

from prparty.domain.changes import Span
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.nodes import span
from prparty.v1.finding_pb2 import Trait

SeverityWord = Literal["low", "medium", "high", "critical"]


class Hit(NamedTuple):
    """One place where a rule fires."""

    at: SgNode | Span | int
    title: str  # a short statement with no full stop
    explanation: str  # the consequence, in the author's own identifiers
    fix: str  # an imperative sentence
    # What makes it the same fault before and after, where the code itself doesn't say: a word, a name.
    key: str | None = None
    # A mechanical fix: a node or a piece of text within the hit's lines, and what replaces it.
    edit: tuple[SgNode | str, str] | None = None
    severity: SeverityWord | None = None  # in place of the rule's
    kind: str | None = None  # in place of the rule's
    traits: tuple[Trait.ValueType, ...] = ()
    path: str = ""  # when it is not the file under examination

    @property
    def span(self) -> Span:
        if isinstance(self.at, int):
            return self.at, self.at
        return self.at if isinstance(self.at, tuple) else span(self.at)


class Example(NamedTuple):
    """A small change. Its texts are dedented before use."""

    path: str
    after: str | None  # None deletes the file
    before: str | None = None  # None means that the file is new
    unchanged: Mapping[str, str] = {}  # the rest of the repository


class EachSide(NamedTuple):
    """A check that finds faults in code. It runs on both sides, and the engine keeps the hits that are new."""

    run: Callable[[Code], Iterable[Hit]]


class EachFile(NamedTuple):
    """A check that compares a file's two sides itself. Its hits give lines of the new side."""

    run: Callable[[FileChange], Iterable[Hit]]


class AllFiles(NamedTuple):
    """A check that runs once, on the files that the rule applies to. Its hits give their path."""

    run: Callable[[WholeChange, list[FileChange]], Iterable[Hit]]
    # What it reads with `file.digest`. The engine works that out while each file's trees are at hand.
    digest: Callable[[FileChange], object] | None = None
    # It waits for an outside tool, so it runs beside the other rules. It may read texts and digests, but no tree.
    waits: bool = False


class Rule(NamedTuple):
    id: str
    kind: str  # "category/subcategory"
    severity: SeverityWord
    # The first paragraph is a one-line summary. The rest gives the harm, and what the rule leaves alone.
    about: str
    check: EachSide | EachFile | AllFiles
    fires: tuple[Example, ...] = ()
    near_misses: tuple[Example, ...] = ()
    languages: Collection[str] | None = None  # None means any text
    files: Literal["source", "tests", "all"] = "source"
    # A folder named for tests may hold served code. There, hits of the rule's own severity count, except in test cases.
    in_test_folders: bool = False
    triggers: tuple[str, ...] = ()  # if given, the rule runs only where the lines in view hold one of these
    whole_files: bool = False  # it would mislead on a patch's hunks alone
    in_components: bool = False  # though it needs whole files, a component's scripts will do, without the template
    references: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        return " ".join(self.about.strip().partition("\n\n")[0].split())
