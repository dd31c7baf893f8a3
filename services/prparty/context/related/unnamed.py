"""The search that shows that nothing in the repository has a name, but for the file that declares it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from prparty.context.related.repository import NEVER_USERS, SUFFIXES, Repository, family_of
from prparty.domain.names import finder, whole_words
from prparty.domain.patterns import regex

_MOST_SUSPECTS = 40
_MOST_READS = 300
_MOST_HOMES = 5
_MOST_NEIGHBOURS = 100
_HABIT = 2  # so many unused names beside a suspect show that the project keeps them
# Only to choose what is searched for. The rules read the declaration itself.
_DECLARATION = regex(
    r"(?m)^(?:[ \t]*+(?:(?:export|default|public|protected|private|static|async|abstract) )*+"
    r"(?:def |function |class |interface |enum |type |func (?:\([^)\n]*\) )?)"
    r"|(?:export )?(?:const|var) |[ \t]++(?:public|protected|private|static) (?:[^=(\n]{0,80} )?(?=\w+(?:\(| =))"
    r"|[ \t]*+(?=[A-Z_]\w*+:? +(?:[\w.\[\]]+ +)?= )|[ \t]{1,4}(?:static |async )*(?=\w+\([^()\n]*+(?:\).*\{)?$))(\w+)"
)
_DECORATED = regex(r"(?m)^[ \t]*+@.*\n.*")
_NO_USE = regex(
    r"\s*+(?://|#|/?\*|(?:export default |export \{|module\.exports = \{?)[\w, ]*+\}?;?$|\w++(?:,?$|\.displayName =))"
)


class Suspect(NamedTuple):
    name: str
    home: str  # the file that declares it
    user: str  # the changed file that makes it one


class Unnamed:
    """Most names turn up in files of their own language, so only the rest are looked for everywhere."""

    def __init__(
        self,
        repository: Repository,
        suspects: Sequence[Suspect],
        ignores: Callable[[str], bool] = lambda _: False,
        most: int = _MOST_SUSPECTS,
    ) -> None:
        self._repository, self._ignores = repository, ignores
        self._left = {suspect.name: suspect for suspect in reversed(suspects[:most])}
        self._named_in = finder(self._left)
        for file in repository.changed.values() if suspects else ():
            self._strike(file.path, "" if ignores(file.path) else file.after)
        families = {family_of(suspect.user) for suspect in self._left.values()}
        self._near = sorted({f"*{end}" for each in families for end in SUFFIXES.get(each, SUFFIXES["javascript"])})
        self._search = repository.head.start_search(sorted(self._left), self._near)

    def found(self) -> list[Suspect]:
        self._read(self._search.paths())
        self._read(self._repository.left_out)
        elsewhere = [f":(exclude){pathspec}" for pathspec in (*self._near, *(f"*{end}" for end in NEVER_USERS))]
        self._read(self._repository.head.start_search(sorted(self._left), elsewhere).paths())
        return sorted(self._left.values())

    def _read(self, paths: list[str]) -> None:
        wanted = (path for path in paths if self._left and not self._ignores(path))
        for count, (path, text) in enumerate(self._repository.unseen_texts(wanted)):
            self._strike(path, text if count < _MOST_READS else None)

    def _strike(self, path: str, text: str | None) -> None:
        """A text that can't be read may hold any of them."""
        for name in list(self._left) if text is None else self._named_in(text) & self._left.keys():
            if self._left[name].home != path:
                del self._left[name]


def without_habits(repository: Repository, unused: list[Suspect]) -> list[Suspect]:
    """Less those whose file has other unused names. That is a kit, a library for others, or in nobody's care."""
    known, others = {each.name for each in unused}, []
    homes = dict(list({each.home: each for each in unused}.items())[:_MOST_HOMES])
    for home, suspect in homes.items():
        text = repository.text(home) or ""
        names = [name for name in _DECLARATION.findall(_DECORATED.sub("", text)) if name not in known]
        idle = [suspect._replace(name=name) for name in names[:_MOST_NEIGHBOURS] if only_declares(text, name)]
        others += idle[:_MOST_SUSPECTS] if len(idle) >= _HABIT else []
    counts = Counter(each.home for each in Unnamed(repository, others, most=len(others)).found())
    return [each for each in unused if each.home in homes and counts[each.home] < _HABIT]


def only_declares(text: str, name: str) -> bool:
    """Whether one line declares the name, and all others that have it look like comments or lists of exports."""
    lines: list[str] = []
    end = 0
    while len(lines) < 2 and (start := text.find(name, end)) >= 0:
        end = text.find("\n", start) % (len(text) + 1)
        line = text[text.rfind("\n", 0, start) + 1 : end]
        if name in whole_words(line) and not _NO_USE.match(line):
            lines.append(line)
    return len(lines) == 1 and (declared := _DECLARATION.match(lines[0])) is not None and declared[1] == name
