from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FOCUSABLE, described, is_component, is_hidden, is_icon
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_INERT = ("div", "span", "li", "p", "i", "svg", "h1", "h2", "h3", "h4", "Box", "Typography", "Paper")
_LINKS = ("a", "Link")
_TOGGLES = ("modal", "collapse", "dropdown", "tab", "pill", "offcanvas")
_BUTTON_CLASSES = {"button", "btn"}
_PLAIN_LINK = regex(r"""\bLink\b[\w\s,]{0,1000}\}? from ["']@(?:mui|material-ui|chakra-ui)/""")
_CONTEXT_MENU = regex(r"(?i)context[-_]?menu")
_KEYS = ("tabindex", "onkeydown", "onkeyup", "onkeypress")
# A backdrop, a wrapper that only contains a click, or a menu that takes a mouse to open, is not a control.
_NOT_A_CONTROL = regex(
    r"(?i)\bstop(?:Propagation|\})|backdrop|overlay|mask|inset-0|context-?menu|select(?:ion)?[(}]|focus"
    r"|@click\.self|@click\.stop(?![.=])|(?:class|className)=[^=]{0,200}modal"
)
# Components that only show something. Any other may hold a control.
_DISPLAY = regex(r"^(?:Text|Typography|Trans|FormattedMessage|Box|Flex|Group|[HV]?Stack|Badge|Avatar|Image)$")
_MANAGES_KEYS = regex(r"(?i)menu|listbox|combobox|command|option|tablist|tree$|^grid$|button|btn")
# A framework's directive can make its element focusable.
_DIRECTIVE = regex(r"^(?:mat|ngb|cdk|nz|use:|v-(?!if|else|for|show|html|text|t$|tooltip))")


def check(code: Code) -> Iterator[Hit]:
    for element in worth_telling(code, _is_mouse_only):
        lack = "has no `href`" if element.tag in _LINKS else "is not a control"
        yield Hit(
            element.span,
            title="A click target can't be reached by keyboard",
            explanation=f"{described(element)} acts as a button but {lack}, so Tab passes it by and Enter does "
            "nothing.",
            fix='Make it a `<button type="button">`.',
        )


def _is_mouse_only(element: Element, code: Code) -> bool:
    if _is_unknown_link(element, code) or _CONTEXT_MENU.search(code.path):
        return False
    if not _acts_as_button(element) or element.has(*_KEYS, "component", "as", "contenteditable", "disabled"):
        return False
    if element.has_unknown_attributes or is_hidden(element) or any(map(_DIRECTIVE.match, element.attributes)):
        return False
    if element.attributes.get("role", "") not in ("", "button", "link") or _is_focusable(element):
        return False
    return not (
        any(map(_serves_keys, element.ancestors()))
        or any(map(_may_be_control, element.descendants()))  # its click then only widens that control's target
        or element.sources.get("onclick") in code.shared(_actions_of_controls)
        or code.shared(_steers_with_arrows)
    )


def _is_unknown_link(element: Element, code: Code) -> bool:
    """A router's link always has an `href`, and a project's own may be a button."""
    return element.tag == "Link" and not code.shared(_imports_a_plain_link)


def _imports_a_plain_link(code: Code) -> bool:
    return _PLAIN_LINK.search(code.document.text) is not None


def _acts_as_button(element: Element) -> bool:
    if element.tag in _LINKS:
        classes = element.attributes.get("class", "").split()
        looks_it = not _BUTTON_CLASSES.isdisjoint(classes) or element.fixed("role") == "button"
        toggles = (element.fixed("data-toggle") or element.fixed("data-bs-toggle")) in _TOGGLES
        return (element.has("onclick") or toggles or looks_it) and "disabled" not in classes
    if element.tag in _INERT:
        is_seen = bool(element.children) or element.tag in ("i", "svg")  # an empty box is a backdrop or a frame
    else:
        is_seen = is_icon(element) and not element.children and "-" not in element.tag
    is_clicked = is_seen and element.has("onclick") and not _NOT_A_CONTROL.search(element.opening)
    return is_clicked or (is_seen and element.fixed("role") == "button")


def _is_focusable(element: Element) -> bool:
    if element.tag in _LINKS:
        return any("href" in name or name in ("to", "routerlink", "ui-sref") for name in element.attributes)
    return element.tag in (*FOCUSABLE, "label") or element.tag.endswith(("Button", "MenuItem"))


def _serves_keys(holder: Element) -> bool:
    kind = holder.tag if is_component(holder) else holder.fixed("role")
    return _is_focusable(holder) or holder.has("onkeydown") or _MANAGES_KEYS.search(kind) is not None


def _may_be_control(element: Element) -> bool:
    is_unknown = bool(element.tag) and is_component(element) and not (is_icon(element) or _DISPLAY.match(element.tag))
    return is_unknown or _is_focusable(element) or element.has("tabindex") or element.tag == "slot"


def _actions_of_controls(code: Code) -> set[str]:
    """What a keyboard can already do by another way."""
    controls = (each for each in code.shared(elements) if each.tag not in _INERT and _may_be_control(each))
    return {each.sources["onclick"] for each in controls if each.has("onclick") and not _acts_as_button(each)}


def _steers_with_arrows(code: Code) -> bool:
    return 'ArrowDown"' in code.document.text.replace("'", '"') or "keydown.down" in code.document.text


_STYLED_LINK = "const Plain = styled(Link)({});\nconst More = () => <Plain onClick={open}>More</Plain>;"

RULE = Rule(
    id="mouse-only-control",
    kind="ux/a11y",
    severity="low",
    about="""A click target can't take keyboard focus.

    A `<div>` with a click handler, or a link with no `href`, shuts out everyone who has no mouse. The rule leaves
    alone backdrops, wrappers around what may be a control, items of a menu or list that handles keys, and an action
    that a real control also offers.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 2.1.1",),
    fires=(
        Example("More.tsx", "const More = () => <span onClick={expand}>Show more</span>;"),
        Example("More.tsx", 'import { Link } from "@mui/material";\n' + _STYLED_LINK),
        Example("More.vue", '<template><div @click.prevent="expand">Show more</div></template>'),
        Example("more.html", '<a class="btn" id="more">Show more</a>'),
    ),
    near_misses=(
        Example("More.tsx", 'import Link from "./Link";\n' + _STYLED_LINK),
        Example(
            "More.tsx", 'const More = () => <ActionIcon aria-label="More" onClick={open}><IconDots /></ActionIcon>;'
        ),
        Example(
            "More.tsx", "const More = () => <p><b><span onClick={open}>Tea</span></b><Button onClick={open} /></p>;"
        ),
        Example("More.tsx", 'const More = () => <ul role="listbox"><li onClick={pick}>Tea</li></ul>;'),
        Example("more.html", '<a data-bs-toggle="tooltip" title="Sold out">Tea</a>'),
        Example("More.tsx", "const More = () => <div onClick={expand}><button>Show more</button></div>;"),
        Example("More.tsx", 'const More = () => <div className="backdrop" onClick={shut} />;'),
        Example("more.html", '<a class="btn" {% if url %}href="{{ url }}"{% endif %}>Show more</a>'),
    ),
)
