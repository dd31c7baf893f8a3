from collections.abc import Iterator

from prparty.search.analysis.pages.accessibility import described, has_own_name, is_hidden
from prparty.search.analysis.pages.markup import MARKUP, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code


def check(code: Code) -> Iterator[Hit]:
    for element in code.shared(elements):
        is_image = element.tag == "img" or (element.tag == "input" and element.fixed("type") == "image")
        if is_image and not (element.has("alt", "role") or has_own_name(element) or is_hidden(element)):
            yield Hit(
                element.span,
                title=f"{described(element)} has no `alt` text",
                explanation="A screen reader reads out the file's name instead, and nothing shows if it fails to load.",
                fix='Describe the image in `alt`, or write `alt=""` if it is only decoration.',
            )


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
    near_misses=(Example("team.hbs", '<img src="{{url}}" alt=""><!-- <img src="old.png"> -->'),),
)
