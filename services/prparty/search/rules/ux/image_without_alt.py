from collections.abc import Iterator

from prparty.search.analysis.pages.accessibility import described, has_own_name, is_hidden
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code


def check(code: Code) -> Iterator[Hit]:
    for element in worth_telling(code, _lacks_alt):
        yield Hit(
            element.span,
            title=f"{described(element)} has no `alt` text",
            explanation="A screen reader may read out the file's name instead, and nothing shows if it fails to load.",
            fix='Describe the image in `alt`, or write `alt=""` if it is only decoration.',
        )


def _lacks_alt(element: Element, _: Code) -> bool:
    is_image = element.tag == "img" or (element.tag == "input" and element.fixed("type") == "image")
    return is_image and not (element.has("alt", "role") or has_own_name(element) or is_hidden(element))


RULE = Rule(
    id="image-without-alt",
    kind="ux/a11y",
    severity="low",
    about="""An image has no `alt` attribute.

    People who can't see it get its file name. An empty `alt` marks decoration, and is fine.""",
    check=EachSide(check),
    languages=MARKUP,
    references=("WCAG 1.1.1",),
    fires=(
        Example("team.html", '<img src="{% static "team.png" %}">'),
        Example("Face.tsx", "const Photo = styled('img')({});\nconst Face = () => <Photo src={url} />;"),
    ),
    near_misses=(
        Example("examples/basic.html", '<img src="tea.png">'),
        Example("shop.html", '<figure>\n<img class="wide"\n  src="tea.png">\n</figure>', before='<img src="tea.png">'),
        Example("team.hbs", '<img src="{{url}}" alt=""><!-- <img src="old.png"> -->'),
    ),
)
