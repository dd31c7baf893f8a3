from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import wording
from prparty.search.analysis.pages.markup import MARKUP, elements
from prparty.search.analysis.text.wording import excerpt, stems_in
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_WORD = regex(r"(?<![&#\w])[A-Za-z]{4}")


def check(code: Code) -> Iterator[Hit]:
    for element in code.shared(elements):
        if element.tag not in ("a", "button", "Button", "Link") or not element.has("aria-label"):
            continue
        if any(each.children for each in element.descendants()) or "icon" in element.fixed("class"):
            continue  # the text may be hidden from sight, or be the name of a glyph
        name, shown = wording(element, "aria-label"), wording(element)
        # Symbols and figures aren't spoken to it.
        if name and _WORD.search(shown) and not stems_in(shown) <= stems_in(name):
            yield Hit(
                element.span,
                title=f'The `aria-label` "{excerpt(name)}" hides the visible text "{excerpt(shown)}"',
                explanation="The label replaces the text as the control's name, so someone who uses voice control "
                "says what they see and nothing happens.",
                fix="Remove the `aria-label`, or start it with the visible text.",
            )


RULE = Rule(
    id="name-hides-text",
    kind="ux/a11y",
    severity="low",
    about="""A control's `aria-label` leaves out the text that it shows.

    Speech input matches the accessible name, so the visible words no longer work. A label that adds to them
    is fine.""",
    check=EachSide(check),
    languages=MARKUP,
    triggers=("aria-label",),
    references=("WCAG 2.5.3",),
    fires=(Example("nav.html", """<a href="/out" aria-label="{% trans 'Leave' %}">{% trans "Sign out" %}</a>"""),),
    near_misses=(
        Example("nav.html", '<button aria-label="Close">X</button>'),
        Example("Nav.jsx", 'const Nav = () => <button aria-label="Edit the profile">Edit</button>;'),
    ),
)
