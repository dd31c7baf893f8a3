from collections.abc import Iterator
from itertools import pairwise
from urllib.parse import unquote

from prparty.domain.folders import folders_of
from prparty.domain.patterns import regex
from prparty.search.analysis.text.documentation import outside_code_blocks
from prparty.search.analysis.text.links import is_published, links
from prparty.search.analysis.text.wording import closest_name, listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange

_HEADING = regex(r"[\s>*\d.-]{0,20}#{1,6}[ \t](.*)")
_NAMED = regex(r"""\b(?:id|name)=["']?([^"'>\s]+)|\{(?::|/\*)? ?#([^}*\s]+)|<h\d[^<>]*>((?s:.){1,300}?)</h""")
_UNSHOWN = regex(r"\]\([^()]*\)|\]\[[^\[\]]*\]|<[^<>]*>|&\w+;|:[a-z_]+:|\{[^{}]*\}")
_SIGNS = regex(r"[\W_]+")
_REPEAT = regex(r"[-_]\d+$")
# A site's generator fills such a page with headings from elsewhere.
_INCLUDES = regex(r"\{%|\{\{[<%#]|--8<--|@include|^\{!|^import |^::: \w+\.|^<[A-Z][a-z]")
# The browser's own, a forge's own, footnotes, and routes of a page's script.
_GIVEN = regex(r"(?:top|readme|)$|user-content-|fn|gh-|L\d|.*[/={!]")
_MOST_HEADINGS_COMPARED = 500


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    pages = ((file, _newly_broken(file)) for file in files if is_published(file.path))
    found = [(file, *place) for file, places in pages if places and _stands_alone(file) for place in places]
    for file, line, anchor in found[:1]:
        others = listed_names(f"#{each}" for _, _, each in found if each != anchor)
        headings = {_key(title): title for title in _titles(file.source.after)[:_MOST_HEADINGS_COMPARED]}
        nearest = closest_name(_key(anchor), headings, 0.7)
        yield Hit(
            line,
            title=f"The link to `#{anchor}` matches no heading",
            explanation="After this change the page has no such heading or anchor, so the link does nothing."
            + (f" The same goes for {others}." if others else ""),
            fix=f'Link to the heading "{headings[nearest].strip()}".' if nearest else "Correct the link, or remove it.",
            path=file.path,
        )


def _stands_alone(file: FileChange) -> bool:
    """Sphinx looks for an anchor in every page, and a file that starts with "_" is part of another."""
    lines = outside_code_blocks(file.source.after.split("\n"))
    if "/_" in f"/{file.path}" or any(_INCLUDES.search(line.text) for line in lines):
        return False
    return not any(f"{folder}conf.py" in file.change.paths for folder in folders_of(file.path))


def _newly_broken(file: FileChange) -> list[tuple[int, str]]:
    broken = _broken(file.source.after)
    old = {anchor for _, anchor in _broken(file.source.before)} if broken else set()
    return [(line, anchor) for line, anchor in broken if anchor not in old]


def _broken(text: str) -> list[tuple[int, str]]:
    anchors = [(line, target[1:]) for line, target in links(text) if target[0] == "#" and not _GIVEN.match(target, 1)]
    if not anchors:
        return []
    names = [*_titles(text), *map("".join, _NAMED.findall(text))]
    keys = {_key(form) for name in names for form in (name, _UNSHOWN.sub("", name))}
    return [(line, each) for line, each in anchors if keys.isdisjoint((_key(each), _key(_REPEAT.sub("", each))))]


def _titles(text: str) -> list[str]:
    lines = text.split("\n")
    underlined = [line for line, below in pairwise(lines) if line and below.startswith(("==", "--"))]
    return [heading[1] for heading in map(_HEADING.match, lines) if heading] + underlined


def _key(name: str) -> str:
    """Renderers differ on signs and accents, so only the bare letters are compared."""
    from unicodedata import normalize

    return _SIGNS.sub("", normalize("NFKD", unquote(name).lower()))


RULE = Rule(
    id="broken-anchor",
    kind="docs/link",
    severity="low",
    about="""A link within a Markdown page matches none of its headings.

    Either the change adds the link, or it rewords or removes the heading. Signs and letter case are ignored, since
    renderers differ on them. Pages that include others, and those of Sphinx, are left alone. The rule speaks once for
    a change.""",
    check=AllFiles(check),
    languages={"markdown"},
    whole_files=True,
    fires=(
        Example("README.md", "See [the flags](#flag).\n\n## Flags\n"),
        Example("README.md", "See [it](#setup).\n\n## Installing\n", "See [it](#setup).\n\n## Setup\n"),
        Example("README.md", '<a href="#usage">Usage</a>\n\n## Setup\n'),
        Example("README.md", "```tea``` has:\n\n- Parts\n    - [Usage](#usage)\n"),
    ),
    near_misses=(
        Example("README.md", "[A](#-tea--cafe), [B](#use-1), [C](#top)\n\n## :tea: [Tea](t.md) & café\n\nUse\n---\n"),
        Example("README.md", '[A](#one), [B](#two)\n\n## First {#one}\n\n<a name="two"></a>\n'),
        Example("README.md", '[A](#big-tea), [B](#pour)\n\n<h2 align="center">\n  Big tea\n</h2>\n\n1. ### Pour\n'),
        Example("README.md", "Write ``[A](#a)`` or \\[B\\](#b): <!-- [C](#c) -->\n\n    [D](#d)\n"),
        Example("README.md", "- ```md\n  [A](#a)\n  ```\n  <!--\n  [B](#b) -->\n\n> ```\n> [C](#c)\n> ```\n"),
        Example("README.md", "Do see [it](#setup).\n", "See [it](#setup).\n"),
        Example("docs/use.md", '[Flags](#flags)\n\n--8<-- "flags.md"\n'),
        Example("docs/use.md", "[Flags](#flags)\n", None, {"docs/conf.py": "project = 'Shop'\n"}),
    ),
)
