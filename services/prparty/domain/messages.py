"""Message keys: those that a catalogue defines, and those that code or a template asks for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prparty.domain.patterns import regex

CATALOGUE_SUFFIXES = (".json", ".js", ".ts", ".yml", ".yaml", ".properties", ".toml")

_IN_ENGLISH_FOLDER = regex(
    r"(?i)(?:locales?|langs?|languages?|i18n|l10n|translations?|strings|messages)/(?:.*[/._])?en(?:[-_](?:us|gb))?[./]"
)
_NAMED_ENGLISH = regex(r"(?i)(?:^|[/._-])(?:en(?:[-_](?:us|gb))?|english)\.(?:\w+\.)?\w+$|messages\.properties$")
_OF_A_LIBRARY = regex(r"(?:^|/)(?:vendor|node_modules|bower_components)/|\.min\.")
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_OBJECT_TOKEN = regex(
    rf"//.*|/\*(?s:.*?)(?:\*/|\Z)|(?P<key>{_STRING}|[\w$]++)(?:\s*+(?P<colon>:)\s*+(?P<value>{_STRING}|\{{)?"
    r"|(?=(?P<alone>\s*+[,}])))?|[{}\[\]]|\.\.\."
)
_ESCAPE = regex(r"\\u([0-9a-fA-F]{4})")
_DEEPEST = 50  # levels of a catalogue; each key repeats those above it
_YAML_ENTRY = regex(r"""( *+)("[^"]*"|'[^']*'|[^\s#"'-][^:]*+):(?: +(.*)|$)""")
_YAML_NO_VALUE = regex(r"(?:&\S+ *)?(?:#.*)?")
_FLAT_ENTRY = regex(r"""\s*+(?:\[(.+)\]\s*$|("[^"]+"|[^\s#!=:]++)\s*+[=:])""")
_USE = regex(
    r"""(?:(?<![\w$-])(?:\$?tc?|\$_|T|Tr|translate)(?:\(\s*+| (?=['"]))"""
    r"""|\b(?:i18nKey|keypath|data-i18n)=\{?|<(?:FormattedMessage|T)\s++id=\{?|\bformatMessage\(\s*+\{\s*+id:\s*+)"""
    r"""(?P<quote>['"`])(?P<key>(?:(?!(?P=quote))[^\n\\{}]){1,300})(?P=quote)(?!\s*+\+)"""
    r"|(?<=[\"'|\[(:?+] )#\{(?P<spaced>[\w-]+\.[\w.-]+)[(}]|(?<=[\"'\[(])#\{(?P<tight>[\w-]+\.[\w.-]+)[(}]"
)


class Key(NamedTuple):
    name: str  # in full, with dots between the levels; empty for the whole catalogue
    is_open: bool = False  # it may hold keys that aren't written out, as a list, an import or a merge does


class Use(NamedTuple):
    key: str  # as written, so perhaps with a namespace, or relative to one
    line: int
    start: int  # offsets of the call's name, and of what follows the key
    end: int


def is_english_catalogue(path: str) -> bool:
    return bool(_IN_ENGLISH_FOLDER.search(path) or (path.endswith(CATALOGUE_SUFFIXES) and _NAMED_ENGLISH.search(path)))


def source_catalogues(paths: Iterable[str]) -> list[str]:
    """Those in English, which a project's other languages follow and fall back on."""
    candidates = (path for path in paths if path.endswith(CATALOGUE_SUFFIXES) and is_english_catalogue(path))
    return [path for path in candidates if not _OF_A_LIBRARY.search(path)]


def used_keys(text: str) -> Iterator[Use]:
    """The keys that are written out whole, as in `t("cart.empty")` or Thymeleaf's `#{cart.empty}`."""
    line, position = 1, 0
    for match in _USE.finditer(text):
        group = "key" if match["key"] else "spaced" if match["spaced"] else "tight"
        if group == "key" or "th:" in text[max(match.start() - 200, 0) : match.start()]:  # Ruby interpolates so too
            line, position = line + text.count("\n", position, match.start(group)), match.start(group)
            yield Use(match[group], line, match.start(), match.end())


def defined_keys(path: str, text: str) -> Iterator[Key]:
    """Those of messages and of their groups. Rails's keys start with the language."""
    if path.endswith((".yml", ".yaml")):
        return _in_yaml(text)
    return _in_flat_file(text) if path.endswith((".properties", ".toml")) else _in_object(text)


def _name(written: str) -> str:
    name = written[1:-1] if len(written) > 1 and written[0] in "\"'`" and written[-1] == written[0] else written
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), name)


def _in_object(text: str) -> Iterator[Key]:
    prefixes: list[str | None] = [""]  # None within a list, whose items have no keys
    for token in _OBJECT_TOKEN.finditer(text):
        prefix = prefixes[-1]
        key = prefix + _name(token["key"]) if prefix is not None and (token["colon"] or token["alone"]) else None
        if key is not None:
            yield Key(key, is_open=not token["value"])
        if token["value"] == "{":
            prefixes.append(None if key is None or len(prefixes) > _DEEPEST else f"{key}.")
        elif token[0] == "..." and prefix is not None:
            yield Key(prefix[:-1], is_open=True)
        elif token[0] in ("{", "["):
            prefixes.append(prefix if token[0] == "{" else None)
        elif token[0] in ("}", "]") and len(prefixes) > 1:
            prefixes.pop()


def _in_yaml(text: str) -> Iterator[Key]:
    parents: list[tuple[int, str]] = [(-1, "")]  # indentation and prefix
    value_indent = None  # lines deeper than this continue a value
    for line in text.split("\n"):
        entry = _YAML_ENTRY.match(line)
        if value_indent is None and len(parents) > 1 and line.lstrip().startswith(("- ", "[", "{")):
            yield Key(parents[-1][1][:-1], is_open=True)
        if not entry or (value_indent is not None and len(entry[1]) > value_indent):
            continue
        indent, value = len(entry[1]), (entry[3] or "").strip()
        while parents[-1][0] >= indent:
            parents.pop()
        key = parents[-1][1][:-1] if entry[2] == "<<" else parents[-1][1] + _name(entry[2])
        yield Key(key, is_open=value.startswith(("[", "{", "*")))
        value_indent = None if _YAML_NO_VALUE.fullmatch(value) else indent
        if value_indent is None:
            parents.append((indent, f"{key}."))


def _in_flat_file(text: str) -> Iterator[Key]:
    table, continues = "", False
    for line in text.split("\n"):
        entry = None if continues else _FLAT_ENTRY.match(line)
        continues = line.endswith("\\")
        if entry and entry[1]:
            table = f"{_name(entry[1])}."
        elif entry:
            yield Key(table + _name(entry[2]))
