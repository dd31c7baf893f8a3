from collections.abc import Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FOCUSABLE, described, is_component
from prparty.search.analysis.pages.markup import MARKUP, Element, elements, is_computed
from prparty.search.analysis.text.wording import closest_name
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_ARIA = """activedescendant atomic autocomplete braillelabel brailleroledescription busy checked colcount colindex
    colindextext colspan controls current describedby description details disabled dropeffect errormessage expanded
    flowto grabbed haspopup hidden invalid keyshortcuts label labelledby level live modal multiline multiselectable
    orientation owns placeholder posinset pressed readonly relevant required roledescription rowcount rowindex
    rowindextext rowspan selected setsize sort valuemax valuemin valuenow valuetext"""
_ROLES = """alert alertdialog application article banner button cell checkbox columnheader combobox complementary
    contentinfo definition dialog document feed figure form grid gridcell group heading img link list listbox listitem
    log main marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation none note option
    presentation progressbar radio radiogroup region row rowgroup rowheader scrollbar search searchbox separator slider
    spinbutton status switch tab table tablist tabpanel term textbox timer toolbar tooltip tree treegrid treeitem"""
_TRUE_OR_FALSE = ("aria-hidden", "aria-expanded", "aria-selected", "aria-required", "aria-disabled", "aria-modal")
_UNSEEN = regex(r"(?<![\w-])(?:hidden|d-none|none|inert)\b|data-dismiss")
_NO_ZOOM = regex(r"user-scalable ?= ?(?:no|0)|maximum-scale ?= ?1(?:\.0)?(?![.\d])")


def check(code: Code) -> Iterator[Hit]:
    known = {f"aria-{name}" for name in _ARIA.split()}
    for element in code.shared(elements):
        for name in element.attributes:
            if name.startswith(("aria-", "area-")) and name not in known and (meant := closest_name(name, known)):
                explanation = "Browsers ignore it, so assistive technology never gets the value."
                yield Hit(
                    element.span,
                    f"`{name}` is not an ARIA attribute",
                    explanation,
                    f"Write `{meant}`.",
                    edit=(name, meant),
                )
        if fault := _wrong_value(element, code) or _fault(element):
            yield Hit(element.span, *fault)


def _wrong_value(element: Element, code: Code) -> tuple[str, str, str] | None:
    role = "" if is_component(element) else element.fixed("role")
    if role and role not in _ROLES.split() and (meant := closest_name(role, _ROLES.split())):
        return f"`{role}` is not an ARIA role", "Browsers ignore it.", f"Write `{meant}`."
    # JSX makes a bare attribute true. HTML makes it empty, which ARIA reads as absent.
    allowed = ("true", "false", "undefined") if code.language == "html" else ("true", "false", "undefined", "")
    for name in _TRUE_OR_FALSE:
        if (
            element.has(name)
            and not is_computed(element.attributes[name])
            and element.fixed(name).lower() not in allowed
            and not is_component(element)
        ):
            return (
                f"`{name}` is neither true nor false",
                "With any other value it has no effect.",
                f'Write `{name}="true"`.',
            )
    return None


def _is_silenced(element: Element) -> bool:
    """A closed dialog or panel is hidden from everyone, and a script shows it."""
    for each in (element, *islice(element.ancestors(), 2)):
        if each.sources.get("aria-hidden") == "true":
            return each is element or (len(each.children) == 1 and not each.has("id", "role", "hidden", "tabindex"))
    return False


def _is_unseen(element: Element) -> bool:
    return element.has_unknown_attributes or _UNSEEN.search(element.opening) is not None


def _fault(element: Element) -> tuple[str, str, str] | None:
    order = element.sources.get("tabindex", "")
    if order.isdecimal() and order.strip("0"):
        return (
            f"{described(element)} jumps the queue with `tabindex` {order}",
            "It takes focus before everything else on the page, so Tab no longer follows the reading order.",
            "Use a `tabindex` of 0, and put the element where it belongs in the markup.",
        )
    takes_focus = element.tag in FOCUSABLE and (element.tag != "a" or element.has("href"))
    if takes_focus and _is_silenced(element) and not element.has("tabindex", "disabled") and not _is_unseen(element):
        return (
            f"{described(element)} takes focus but is hidden from screen readers",
            "Tab lands on it and nothing is announced.",
            "Remove `aria-hidden`, or move it to the icon inside.",
        )
    if element.tag == "meta" and _NO_ZOOM.search(element.fixed("content")):
        return (
            "The viewport forbids zooming",
            "People with low vision can't enlarge the page on a phone.",
            "Remove `user-scalable` and `maximum-scale`.",
        )
    return None


RULE = Rule(
    id="misused-aria",
    kind="ux/a11y",
    severity="low",
    about="""An attribute that assistive technology relies on is misspelt or works against it.

    The rule knows misspelt ARIA attributes, roles and values, `aria-hidden` on a control, a positive `tabindex`, and
    a viewport that forbids zooming.""",
    check=EachSide(check),
    languages=MARKUP,
    fires=(
        Example("box.html", '<div aria-labeledby="heading"></div>'),
        Example("Box.jsx", "const Box = () => <input tabIndex={2} />;"),
        Example("box.html", '<button aria-hidden="true">Close</button>'),
        Example("box.html", '<i class="star" aria-hidden></i>'),
        Example("box.html", '<div role="dialogue"></div>'),
    ),
    near_misses=(
        Example("mail.html", "<html><body>Welcome</body></html>"),
        Example("box.html", '<html lang="en"><a href="/" tabindex="0"><i aria-hidden="true"></i>Home</a>'),
    ),
)
