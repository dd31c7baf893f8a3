"""What assistive technology makes of an element."""

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.markup import Element
from prparty.search.analysis.pages.templates import ICON, LOGIC, VALUE
from prparty.search.analysis.text.user_text import TRANSLATION

FIELDS = ("input", "select", "textarea")
FOCUSABLE = ("button", "a", "summary", *FIELDS)

_NAMING = ("aria-label", "aria-labelledby", "arialabel", "title", "label", "tooltip", "alt", "titleaccess", "text")
_FILLING = (
    *("v-html", "v-text", "v-t", "x-text", "x-html", "dangerouslysetinnerhtml", "children", "content", "innerhtml"),
    *("innertext", "textcontent", "utext", "ng-bind", "data-bind", "translate", "data-i18n", "data-l10n-id"),
)
_ICON_TAG = regex(r"Icon$|^Icon(?![a-z])|(?:^|-)icon$|^icon-|^svg$|^(?:Fa|Md|Mdi|Io|Bs|Hi|Fi|Lu|Tb)[A-Z]")
# Named after an icon, but a control or a caption that holds one.
_HOLDS_AN_ICON = regex(r"(?i)button|btn|action|clickable|toggle|wrapper|container|picker|with|label|icon-?text$")
_HIDING_CLASS = regex(r"(?<![\w:.-])(?:hidden|d-none)(?![\w-])")
_SHOWING_CLASS = regex(r"(?:\w:|\bd-\w\w-)(?:block|flex|grid|inline|table)")
_UNDISPLAYED = regex(r"""display: ?["']?none""")
_READABLE = regex(rf"(?<![&#\w])\w|{VALUE}")


def has_own_name(element: Element) -> bool:
    return element.has_unknown_attributes or any(element.attributes.get(name, "").strip() for name in _NAMING)


def is_hidden(element: Element) -> bool:
    return any(
        each.has("hidden")
        or each.attributes.get("aria-hidden", "false") != "false"
        or _UNDISPLAYED.search(each.sources.get("style", ""))
        or _has_hiding_class(each.sources.get("class", ""))
        for each in (element, *element.ancestors())
    )


def _has_hiding_class(classes: str) -> bool:
    """Not if another class shows it on some screens."""
    return _HIDING_CLASS.search(classes) is not None and not _SHOWING_CLASS.search(classes)


def is_icon(element: Element) -> bool:
    return _ICON_TAG.search(element.tag) is not None and not _HOLDS_AN_ICON.search(element.tag)


def is_component(element: Element) -> bool:
    return not element.tag.islower() or "-" in element.tag


def has_readable_content(element: Element) -> bool:
    """Whether anything inside may give it a name. An unknown component may, unless it is an icon."""
    if element.has(*_FILLING):
        return True
    if any(_READABLE.search(text.text) for text in element.texts()):
        return True
    inside = list(element.descendants())
    if any(has_own_name(child) or child.has(*_FILLING) or child.tag == "slot" for child in inside):
        return True
    return element.tag != "IconButton" and any(each.tag and is_component(each) and not is_icon(each) for each in inside)


def wording(element: Element, attribute: str = "") -> str:
    """The words of its content or of an attribute, looking through a translation. Empty when they can't be known."""
    if attribute:
        runs = [(element.attributes.get(attribute, ""), element.sources.get(attribute, ""))]
    else:
        runs = [(text.text, text.source) for text in element.texts()]
    words: list[str] = []
    for text, source in runs:
        translations = (
            [match[1] or match[2] or "" for match in TRANSLATION.finditer(source)] if VALUE in text else [text]
        )
        # A key such as "form.save" says nothing of the words.
        if len(translations) != 1 or (VALUE in text and not translations[0][:1].isupper()):
            return ""
        words += translations[0].replace(ICON, "").replace(LOGIC, "").split()
    return " ".join(words)


def described(element: Element) -> str:
    """The element for a message, with an attribute that tells it from its neighbours."""
    name = next((name for name in ("name", "id") if element.fixed(name)), None)
    return f'`<{element.written} {name}="{element.fixed(name)}">`' if name else f"`<{element.written}>`"
