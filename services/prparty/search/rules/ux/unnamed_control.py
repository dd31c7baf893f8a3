from collections.abc import Iterator

from prparty.search.analysis.pages.accessibility import (
    described,
    has_own_name,
    has_readable_content,
    is_component,
    is_hidden,
)
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.analysis.pages.templates import ICON
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_BUTTONS = ("button", "Button", "IconButton", "Fab", "ActionIcon")
_LINKS = ("a", "Link", "NavLink", "router-link", "RouterLink")


def check(code: Code) -> Iterator[Hit]:
    for element in code.shared(elements):
        if _needs_a_name(element) and not (has_own_name(element) or has_readable_content(element)):
            if is_hidden(element) or any("tooltip" in each.written.lower() for each in element.ancestors()):
                continue
            lead_in = "".join(map(str.strip, code.document.lines[max(element.span[0] - 2, 0) : element.span[0]]))
            if not element.children and f"render={{<{element.tag}" in lead_in:
                continue  # a pattern for the component that takes it, which fills it
            role = "link" if element.tag in _LINKS else "frame" if element.tag == "iframe" else "button"
            attribute = "a `title`" if role == "frame" else "an `aria-label`"
            yield Hit(
                element.span,
                title=f"{described(element)} has no accessible name",
                explanation=f'It holds no text, so a screen reader announces only "{role}", and voice control has '
                "nothing to call it by.",
                fix=f"Give it {attribute} that says what it is for.",
            )


def _needs_a_name(element: Element) -> bool:
    if element.tag == "iframe":
        return True
    if element.tag in _LINKS:
        return element.has("href", "to") and _shows_something(element)
    if is_component(element):
        # A project's own button may turn any property into its name, or have one built in.
        naming = any(word in name for name in element.attributes for word in ("label", "tooltip", "title", "name"))
        return element.tag in _BUTTONS and not naming and _shows_something(element)
    return element.tag == "button" or element.fixed("role") == "button"


def _shows_something(element: Element) -> bool:
    """An empty one is a slot that a script or a translation fills."""
    return any(isinstance(child, Element) or ICON in child.text or "&" in child.text for child in element.children)


RULE = Rule(
    id="unnamed-control",
    kind="ux/a11y",
    severity="low",
    about="""A button or link holds only an icon, or a frame has no title.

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
        Example("bar.html.erb", '<button class="close">&times;</button>'),
    ),
    near_misses=(
        Example("Bar.tsx", 'const Bar = () => <Switch render={<button type="button" />}>Loud</Switch>;'),
        Example("Bar.tsx", 'const Bar = () => <Tooltip title="Shut"><IconButton><Less /></IconButton></Tooltip>;'),
        Example("Bar.tsx", "const Bar = (props) => <button {...props}><CloseIcon /></button>;"),
        Example("bar.html", '<button>{% icon name="cross" %} {% trans "Close" %}</button>'),
        Example("Bar.vue", "<template><button :aria-label=\"$t('close')\"><svg /></button></template>"),
    ),
)
