from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FOCUSABLE, described, is_component, is_hidden, is_icon
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_INERT = ("div", "span", "li", "p", "img", "i", "svg", "h1", "h2", "h3", "h4", "Box", "Typography", "Paper")
_LINKS = ("a", "Link")
_TOGGLES = ("data-toggle", "data-bs-toggle")
_BUTTON_CLASSES = {"button", "btn"}
# A backdrop, or a wrapper that only contains a click, is not a control.
_NOT_A_CONTROL = regex(
    r"(?i)stopPropagation|backdrop|overlay|modal|mask|select(?:ion)?\(|\.focus\(|@click\.(?:stop|self)(?!=)"
)


def check(code: Code) -> Iterator[Hit]:
    for element in code.shared(elements):
        if not _acts_as_button(element) or element.has("tabindex", "component", "as", "contenteditable", "disabled"):
            continue
        if element.has_unknown_attributes or is_hidden(element) or element.fixed("role") not in ("", "button", "link"):
            continue
        if any(_is_focusable(each) for each in (element, *element.ancestors())) or _holds_a_control(element):
            continue
        lack = "has no `href`" if element.tag in _LINKS else "is not a control"
        yield Hit(
            element.span,
            title=f"{described(element)} acts as a button but a keyboard can't reach it",
            explanation=f"It {lack}, so Tab passes it by and Enter does nothing. Only a mouse can use it.",
            fix='Make it a `<button type="button">`.',
        )


def _acts_as_button(element: Element) -> bool:
    is_clicked = element.has("onclick", *_TOGGLES) and element.fixed("data-toggle") != "tooltip"
    if element.tag in _LINKS:
        looks_it = not _BUTTON_CLASSES.isdisjoint(element.attributes.get("class", "").split())
        return is_clicked or looks_it or element.fixed("role") == "button"
    if element.tag in _INERT or is_icon(element):
        is_clicked = element.has("onclick") and not _NOT_A_CONTROL.search(element.opening)
        return is_clicked or element.fixed("role") == "button"
    return False


def _is_focusable(element: Element) -> bool:
    if element.tag in _LINKS:
        return any("href" in name or name in ("to", "routerlink", "ui-sref") for name in element.attributes)
    return element.tag in (*FOCUSABLE, "label") or element.tag.endswith(("Button", "MenuItem"))


def _holds_a_control(element: Element) -> bool:
    """Its click then only widens the target of the control inside."""
    return any(_is_focusable(each) or (is_component(each) and each.has("onchange")) for each in element.descendants())


RULE = Rule(
    id="mouse-only-control",
    kind="ux/a11y",
    severity="low",
    about="""A click target can't take keyboard focus.

    A `<div>` with a click handler, or a link with no `href`, shuts out everyone who has no mouse. The rule leaves
    alone backdrops, and wrappers around a real control.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 2.1.1",),
    fires=(
        Example("More.tsx", "const More = () => <span onClick={expand}>Show more</span>;"),
        Example("More.tsx", "const Plain = styled(Link)({});\nconst More = () => <Plain onClick={open}>More</Plain>;"),
        Example("More.vue", '<template><div @click.prevent="expand">Show more</div></template>'),
        Example("more.html", '<a class="btn" id="more">Show more</a>'),
    ),
    near_misses=(
        Example("More.tsx", "const More = () => <div onClick={expand}><button>Show more</button></div>;"),
        Example("More.tsx", 'const More = () => <div className="backdrop" onClick={shut} />;'),
        Example("more.html", '<a class="btn" {% if url %}href="{{ url }}"{% endif %}>Show more</a>'),
    ),
)
