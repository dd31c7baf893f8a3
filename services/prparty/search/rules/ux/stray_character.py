from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.markup import MARKUP, Text, elements
from prparty.search.analysis.pages.templates import ICON, LOGIC, VALUE
from prparty.search.analysis.text.user_text import shown_texts
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.languages import JAVASCRIPT

_ENTITY = regex(r"&#?\w{1,10};")
_COMPUTED = regex(f"[{VALUE}{ICON}{LOGIC}]+")
_LEFTOVERS = {
    '"': '"',
    "'": "'",
    "`": "`",
    "}": "{",
    "}}": "{",
    "%}": "{",
    ")": "(",
    ");": "(",
    ";": "\0",
    '">': "\0",
    "/>": "\0",
}
_LONE_LETTER = regex(r"[bcefijo-ruz]")


def check(code: Code) -> Iterator[Hit]:
    texts = list(shown_texts(code))
    # Quotes and brackets often open in one run of text and close in another.
    shown = Counter("".join(_ENTITY.sub("", text.text) for text in texts))
    # Alone in an element, it is the symbol that the element stands for.
    alone = {each.children[0] for each in code.shared(elements) if len(each.children) == 1}
    for text in texts:
        if text in alone and text.text.strip() in _LEFTOVERS:
            continue
        rest = _COMPUTED.sub(" ", _ENTITY.sub(" ", text.text)).strip()
        if rest in _LEFTOVERS:
            partner = _LEFTOVERS[rest]
            is_stray = (
                shown[partner] % 2 == 1 if partner == rest else shown[partner] < shown[rest.strip("%;")[:1] or rest]
            )
            # A semicolon with more after it separates.
            is_stray = is_stray and not (rest == ";" and text.text.rpartition(";")[2].partition("\n")[0])
        else:
            # A letter that touches a value is its unit, and one alone in an element is a key or an initial.
            is_stray = bool(_LONE_LETTER.fullmatch(rest)) and VALUE in text.text and f" {rest}" in text.text
            is_stray = is_stray and VALUE not in text.text.rpartition(rest)[2]  # or a word, between two values
        line = text.line + text.text.count("\n", 0, text.text.rfind(rest))
        if is_stray and (_ends_code(rest, text, code) or _slipped_in(rest, line, code)):
            yield Hit(
                line,
                title=f"A stray `{rest}` shows on the page" if rest != "`" else "A stray backtick shows on the page",
                explanation="It stands outside any tag or expression, so it is printed as text.",
                fix="Delete it.",
                key=rest,
            )


def _ends_code(sign: str, text: Text, code: Code) -> bool:
    """A semicolon that stayed when JSX was wrapped, or one brace too many after a template's value."""
    if code.language in JAVASCRIPT:
        return sign == text.source.rstrip() == ";"
    return sign == "}" and text.source.count("}}}") == 1 and text.source.count("{") == text.source.count("}") - 1


def _slipped_in(sign: str, line: int, code: Code) -> bool:
    """The change does nothing else to the line."""
    start, _, end = code.document.lines[line - 1].rpartition(sign)
    return _unspaced(start + end) in code.file.shared(_removed_lines) and code.line_map.is_changed(line)


def _removed_lines(file: FileChange) -> set[str]:
    return {_unspaced(line) for _, line in file.removed} - {""}


def _unspaced(line: str) -> str:
    return "".join(line.split())


RULE = Rule(
    id="stray-character",
    kind="ux/copy",
    severity="low",
    about="""A leftover quote, bracket, semicolon or letter is printed on the page.

    Editing markup easily leaves one behind, and it is valid text, so no compiler objects. The rule reports a semicolon
    between JSX elements, a brace too many after a value, and a character that is all that a line gains.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    fires=(
        Example("Page.tsx", "const Page = () => <main><List items={items} />;</main>;"),
        Example("page.html", "<h2>{{ title }}}</h2>"),
        Example("page.html", '<h2>{{ title }}"</h2>', before="<h2>{{ title }}</h2>"),
    ),
    near_misses=(
        Example("page.html", '<p>{{ inches }}"</p>'),
        Example("Page.tsx", 'const Page = () => <button title="Quote">"</button>;'),
        Example("page.html", "<p>{{ tea }}; {{ milk }}</p><p>{{ tea }} e {{ milk }}</p><p>{{ days }} d</p>"),
        Example("page.html", '<p>"<b>{{ title }}</b>" (<i>{{ count }}</i>)</p>'),
        Example("Page.tsx", "const Page = () => <p>{days}d <b>{seconds} s</b>&nbsp;</p>;"),
    ),
)
