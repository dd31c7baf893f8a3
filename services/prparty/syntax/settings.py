"""The settings that a change adds to a program file, each with its siblings."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from prparty.domain.changes import LineMap, near_hunks, split_lines
from prparty.domain.patterns import regex
from prparty.syntax.languages import is_test_path
from prparty.v1.change_pb2 import ChangedFile

FEWEST_SIBLINGS = 5  # fewer show no custom
_MOST_SIBLINGS = 500
_MOST_TOUCHED = 200  # in one file; each costs a search of its old text

_NAME = r"([A-Za-z]\w{0,80}(?:[-.]\w{1,40}){0,8})"
_VARIABLE = r"([A-Z][A-Z0-9_]{2,80})\b(?![\"']?\]? ?=[^=])"  # read, and not set
# Names that are used in one of these ways in a file are siblings.
_FORMS = (
    regex(
        r"(?:\b(?:process|meta|Bun)\.env\.|\benv:\""
        r"|(?i:(?<!set)(?<!put)env)\w{0,20}(?:\.(?!set|pop|del)\w{1,20})?[(\[]\s{0,40}[\"'])" + _VARIABLE
    ),
    regex(
        r"(?:(?:add_argument|[oO]ption|\.on)\(\s{0,40}(?:[\"']-\w[\"']?, ?)?[\"']?--|\bcase \"--|\blong:\""
        r"|[fF]lags?(?:\(\))?\.(?:Bool|String|U?[iI]nt|Float|Duration)\w{0,20}\((?:&[\w.]{1,80}, )?\""
        r"|Flag\{\s{0,40}Name: {1,20}\")" + _NAME
    ),
    regex(r"(?:[cC]onf(?:ig)?|[sS]ettings|viper|\bv)(?:\.[gG]et\w{0,20})?\(\s{0,40}[\"']" + _NAME + "[\"']"),
)
# In a file of settings, so are the keys of one block.
_HOLDS_SETTINGS = regex(r"(?i)(?:^|/)(?:(?:config|settings)/\w+|(?:\w+_)?(?:config|settings|env)\w*)\.\w+$")
_KEY = regex(rf"(?:[\"']?{_NAME}[\"']?: |\w+ .{{0,200}}\b(?:yaml|toml|mapstructure|koanf):\"{_NAME})")
_SEVERAL_WORDS = regex(r"[-_.]|[a-z][A-Z]")
# The runtime, the host or the build sets these; nobody chooses them.
_OF_THE_PLATFORM = regex(r"(?i)(?:node|npm|ci|xdg|vercel|kubernetes)_|.*_(?:env|runtime|version|sha|commit)$")
_NOT_FOR_USERS = regex(
    r"(?i)hidden|suppress|deprecat|legacy|internal|undocumented|backwards?.compat|(?<![a-z])test|e2e"
)


class NewSetting(NamedTuple):
    name: str
    line: int
    siblings: frozenset[str]  # those that the file had before
    neighbour: str  # the sibling that stands closest


def new_settings(file: ChangedFile) -> list[NewSetting]:
    if not file.before or is_test_path(file.path):
        return []
    lines, line_map = split_lines(file.after), LineMap(file, from_new=True)
    found, budget = [], _MOST_TOUCHED
    for members in _sets(file, lines):
        if not FEWEST_SIBLINGS < len(members) <= _MOST_SIBLINGS:
            continue
        touched = {name: line for name, line in members.items() if line_map.is_changed(line)}
        if (budget := budget - len(touched)) < 0:
            break
        new = {name: line for name, line in touched.items() if name not in file.before}
        siblings = frozenset(members.keys() - new.keys())
        for name, line in new.items():
            is_offered = not _OF_THE_PLATFORM.match(name) and not any(
                map(_NOT_FOR_USERS.search, lines[max(line - 3, 0) : line + 2])
            )
            if is_offered and has_several_words(name) and len(siblings) >= FEWEST_SIBLINGS:
                distance, neighbour = min((abs(members[each] - line), each) for each in siblings)
                # On a sibling's own line, it is another name for that one.
                found += [NewSetting(name, line, siblings, neighbour)] if distance else []
    return found


def has_several_words(name: str) -> bool:
    """`port` in a document may be plain English."""
    return _SEVERAL_WORDS.search(name) is not None


def _sets(file: ChangedFile, lines: list[str]) -> Iterator[dict[str, int]]:
    """Each set's names, with the line where each first stands."""
    touched = "\n".join(line for first, last in near_hunks(file, 1) for line in lines[first - 1 : last])
    for form in _FORMS:
        members: dict[str, int] = {}
        line, position = 1, 0
        for match in form.finditer(file.after) if form.search(touched) else ():
            line, position = line + file.after.count("\n", position, match.end()), match.end()
            members.setdefault(match[1], line)
        yield members
    if _HOLDS_SETTINGS.search(file.path):
        yield from _blocks(lines)


def _blocks(lines: list[str]) -> Iterator[dict[str, int]]:
    """The keys of each literal, class or struct, told apart by their indentation."""
    blocks: dict[int, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(lines, 1):
        if text := line.lstrip():
            depth = len(line) - len(text)
            yield from [blocks.pop(inner) for inner in list(blocks) if inner > depth]
            if key := _KEY.match(text):
                blocks[depth].setdefault(key[1] or key[2], number)
    yield from blocks.values()
