"""The program code within a Vue, Svelte or Astro file."""

from collections.abc import Iterator

from prparty.domain.patterns import regex

_OPENING = regex(r"""(?m)^\ufeff?[ \t]*<script\b((?:[^>"']|"[^"]{0,500}"|'[^']{0,500}'){0,500}+)>""")
_NOT_CODE = regex(r"""\btype=["'](?!module|text/(?:java|type)script)|\blang=["'](?![jt]s|typescript)""")
_LANGUAGE = regex(r"""<script\b[^>]{0,500}?\blang=["'](tsx|ts|typescript)["']""")
_FRONT_MATTER = regex(r"(?s)\ufeff?\s*---(.*?\n)---")


def has_scripts(path: str) -> bool:
    return path.lower().endswith((".vue", ".svelte", ".astro"))


def script_language(path: str, text: str) -> str:
    if declared := _LANGUAGE.search(text):
        return "tsx" if declared[1] == "tsx" else "typescript"
    return "typescript" if path.lower().endswith(".astro") else "javascript"


def scripts_only(text: str) -> str:
    """The text with spaces for all but its scripts, so that their code keeps its lines and columns."""
    pieces, position = [], 0
    for start, end in _scripts(text):
        pieces += [_blank(text[position:start]), text[start:end]]
        position = end
    return "".join([*pieces, _blank(text[position:])])


def _scripts(text: str) -> Iterator[tuple[int, int]]:
    position = 0
    if front_matter := _FRONT_MATTER.match(text):
        yield front_matter.span(1)
        position = front_matter.end()
    while opening := _OPENING.search(text, position):
        start = opening.end()
        position = start if opening[1].endswith("/") else text.find("</script", start)
        if position < 0:
            return
        if not _NOT_CODE.search(opening[1]):
            yield start, position


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
