"""Blanks out template syntax, so that Django, Jinja, ERB, Go, Handlebars and Vue templates all read as HTML."""

from collections.abc import Iterator

from prparty.domain.patterns import regex

# Private-use characters stand in for what was there, one for one, so that positions hold.
VALUE = "\ue000"  # prints something unknown
ICON = "\ue001"  # prints an icon with no text
LOGIC = "\ue002"  # prints nothing

_CLOSERS = {
    "<!--": "-->",
    "{{!--": "--}}",
    "{#": "#}",
    "<%#": "%>",
    "{{/*": "}}",
    "{{!": "}}",
    "{{{": "}}}",
    "{{": "}}",
    "{%": "%}",
    "<%": "%>",
    "<?": "?>",
    "${": "}",
}
_COMMENTS = ("<!--", "{{!", "{#", "<%#", "{{/*")
_OPENER = regex(r"<!--|\{\{!--|\{#(?!if|each|await|key)|<%#|\{\{/\*|\{\{[!{]?|\{%|<%|<\?|\$\{(?!\{)")
_BLOCK = regex(r"\{%-?\s*(?:(comment|blocktrans(?:late)?)\b|(trans)(?:\s*-?%\}|\s+trimmed|\s+\w+=))")
_BLOCK_END = regex(r"\{%-?\s*end(?:comment|blocktrans(?:late)?|trans)\s*-?%\}")
_LOGIC = regex(
    r"<%(?![=-])|\{\{~?[#/^]|\{[{%][-~]?\s*(?:if|elif|else|end\w*|for|empty|range|with|load|set|extends|define|spaceless)\b"
)
_ICON = regex(r"(?i)(?:\{[{%]-?|<%=)\s*\w{0,20}(?:icon|svg)(?:_tag)?\b(?!\.|\s*[}|])")
_NAMED = regex(r"title|label|alt\b|text")


def without_template_syntax(text: str) -> str:
    pieces, position = [], 0
    for start, end, filler in _constructs(text):
        pieces += [text[position:start], "\n".join(filler * len(line) for line in text[start:end].split("\n"))]
        position = end
    return "".join([*pieces, text[position:]])


def _constructs(text: str) -> Iterator[tuple[int, int, str]]:
    position, never_closed = 0, set()
    while opener := _OPENER.search(text, position):
        start, position = opener.span()
        closer = _CLOSERS[opener[0]]
        end = -1 if closer in never_closed else text.find(closer, position)
        if end < 0:
            never_closed.add(closer)
        elif block := _BLOCK.match(text, start):
            block_end = _BLOCK_END.search(text, start)
            position = block_end.end() if block_end else len(text)
            yield start, position, " " if block[1] == "comment" else VALUE
        else:
            position = end + len(closer)
            yield start, position, _filler(text[start:position])


def _filler(construct: str) -> str:
    if construct.startswith(_COMMENTS):
        return " "
    if _LOGIC.match(construct):
        return LOGIC
    return ICON if _ICON.match(construct) and not _NAMED.search(construct) else VALUE
