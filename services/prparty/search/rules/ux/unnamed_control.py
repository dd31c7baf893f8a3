from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import (
    described,
    has_own_name,
    has_readable_content,
    is_component,
    is_hidden,
)
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element
from prparty.search.analysis.pages.templates import ICON, LOGIC
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_BUTTONS = ("button", "Button", "IconButton", "Fab", "ActionIcon")
_LINKS = ("a", "Link", "NavLink", "router-link", "RouterLink", "NuxtLink")
# A component or a script may turn any such attribute into the name.
_MAY_NAME = regex(r"label|tooltip|tippy|title|description|hint")
_OPENS_SOMETHING = regex(r"(?i)trigger|target|toggle|close")
_PLAIN_ATTRIBUTES = {"type", "name", "value", "class", "onclick", "disabled", "form"}
_PLAIN_CLASS = regex(r"(?:btn|button)(?:-(?:primary|secondary|default|danger|sm|lg))?$")
_DRAWN_BY_CLASS = regex(r"close|icon|\b(?:fa|bi|mdi)-")


def check(code: Code) -> Iterator[Hit]:
    for element in worth_telling(code, _is_unnamed):
        role = "link" if element.tag in _LINKS else "frame" if element.tag == "iframe" else "button"
        lack = "has no `title`" if role == "frame" else "holds no text"
        yield Hit(
            element.span,
            title=f"A {role} has no accessible name",
            explanation=f"{described(element)} {lack}, so a screen reader can't say what it is for.",
            fix=f"Give it {'a `title`' if role == 'frame' else 'an `aria-label`'} that says what it is for.",
        )


def _is_unnamed(element: Element, _: Code) -> bool:
    if not _is_control(element) or has_own_name(element) or has_readable_content(element):
        return False
    if is_hidden(element) or _may_be_named(element):
        return False
    return element.tag == "iframe" or _shows_an_icon(element) or _stays_empty(element)


def _is_control(element: Element) -> bool:
    if element.tag in _LINKS:
        return element.has("href", "to") and element.fixed("tabindex") != "-1"
    if not is_component(element):
        is_frame = element.tag == "iframe" and element.sources.get("height") not in ("0", "1")
        return is_frame or element.tag == "button"
    if element.tag not in _BUTTONS or element.has("name") or element.fixed("component") or element.fixed("as"):
        return False
    # One that does nothing is there for its looks.
    is_trigger = element.parent is not None and _OPENS_SOMETHING.search(element.parent.tag) is not None
    return is_trigger or element.has("onclick", "onpress", "href", "to") or element.fixed("type") == "submit"


def _may_be_named(element: Element) -> bool:
    holder = element.parent
    if any(_MAY_NAME.search(name) for name in element.attributes):
        return True
    if holder and is_component(holder) and _hands_on_a_name(holder):
        return True
    return any("tooltip" in each.written.lower() or each.tag in _LINKS for each in element.ancestors())


def _hands_on_a_name(holder: Element) -> bool:
    """A component may pass its properties to its only child."""
    is_alone = sum(isinstance(each, Element) for each in holder.children) == 1
    return is_alone and (has_own_name(holder) or "aria-label" in holder.opening)


def _shows_an_icon(element: Element) -> bool:
    """A symbol such as a cross is a name, if a poor one. An empty control is a slot that something else fills."""
    texts = "".join(text.text for text in element.texts())
    inside = list(element.descendants())
    if texts.replace(ICON, "").replace(LOGIC, "").strip() or any(e.tag == "img" and not e.has("alt") for e in inside):
        return False  # an image's missing `alt` is a fault of its own
    if any(each.tag != "svg" and not is_component(each) and each.has("id") for each in inside):
        return False  # a script fills it
    return bool(inside or ICON in texts or _DRAWN_BY_CLASS.search(element.fixed("class")))


def _stays_empty(element: Element) -> bool:
    """A button with nothing for a script or a style sheet to find it by, and not a component's property."""
    if element.written != "button" or element.children or element.opening.endswith("/>"):
        return False
    classes = element.attributes.get("class", "").split()
    is_plain = _PLAIN_ATTRIBUTES.issuperset(element.attributes) and all(map(_PLAIN_CLASS.match, classes))
    return is_plain and not any("-" in each.tag for each in element.ancestors())  # a custom element may fill it


RULE = Rule(
    id="unnamed-control",
    kind="ux/a11y",
    severity="low",
    about="""A button or link holds only an icon, a button is empty, or a frame has no title.

    People who can't see the icon can't tell what the control does. The rule leaves alone hidden elements, those inside
    a tooltip, and those whose attributes or content it can't know.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 4.1.2",),
    fires=(
        Example("Bar.tsx", "const Bar = () => <IconButton onClick={shut}>{big ? <Less /> : <More />}</IconButton>;"),
        Example("bar.html", '<button {% if x %}disabled{% endif %}>{% icon name="cross" %}</button>'),
        Example("Bar.vue", '<template><a :href="url"><i class="fa fa-home"></i></a></template>'),
        Example("bar.html.erb", '<button class="btn-close"></button>'),
        Example("bar.html", '<form><button type="submit"></button></form>'),
        Example("Bar.tsx", "const Bar = () => <button onClick={shut}></button>;"),
    ),
    near_misses=(
        Example(
            "Bar.tsx", "<button onClick={shut}>\n<IconX />\n</button>;", "<button onClick={shut}>\n<X />\n</button>;"
        ),
        Example("bar.html", '<button id="next"></button>'),
        Example("bar.html", '<button class="close">&times;</button>'),
        Example("Bar.tsx", 'const Bar = () => <p><ActionIcon size="sm"><IconLeaf /></ActionIcon> Tea</p>;'),
        Example("Bar.tsx", 'const Bar = () => <Switch render={<button type="button" />}>Loud</Switch>;'),
        Example("Bar.tsx", 'const Bar = () => <Tooltip title="Shut"><IconButton><Less /></IconButton></Tooltip>;'),
        Example("Bar.tsx", "const Bar = (props) => <button {...props}><CloseIcon /></button>;"),
        Example("bar.html", '<button>{% icon name="cross" %} {% trans "Close" %}</button>'),
        Example("Bar.vue", "<template><button :aria-label=\"$t('close')\"><svg /></button></template>"),
    ),
)
