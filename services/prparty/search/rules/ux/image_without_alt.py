from collections.abc import Iterator
from itertools import islice

from prparty.search.analysis.pages.accessibility import described, has_own_name, has_readable_content, is_hidden
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange


def check(code: Code) -> Iterator[Hit]:
    for element in worth_telling(code, _lacks_alt):
        yield Hit(
            element.span,
            title=f"{described(element)} has no `alt` text",
            explanation="A screen reader may read out the file's name instead, and nothing shows if it fails to load.",
            fix='Describe the image in `alt`, or write `alt=""` if it is only decoration.',
        )
    for element in worth_telling(code, _leaves_its_link_unnamed) if "alt=" in code.file.removed_text else ():
        if element.sources["src"] in code.file.shared(_described_before):
            yield Hit(
                element.span,
                title="An image that names a link now has an empty `alt`",
                explanation="No text stands beside it, so a screen reader can't say where the link leads.",
                fix="Put the `alt` text back.",
            )


def _described_before(file: FileChange) -> set[str]:
    return {each.sources.get("src", "") for each in file.before.shared(elements) if each.attributes.get("alt")}


def _leaves_its_link_unnamed(element: Element, _: Code) -> bool:
    if element.tag != "img" or element.attributes.get("alt") != "" or not element.has("src") or not element.parent:
        return False
    link = next((each for each in islice(element.ancestors(), 3) if each.has("href", "to")), None)
    if link is None or has_own_name(link) or link.has("aria-hidden", "tabindex"):
        return False
    # In JSX, the other branch of a condition may show the name as text.
    return not has_readable_content(element.parent if element.parent.is_conditional else link)


def _lacks_alt(element: Element, _: Code) -> bool:
    is_image = element.tag == "img" or (element.tag == "input" and element.fixed("type") == "image")
    if not is_image or any(each.tag == "svg" for each in element.ancestors()):
        return False
    return not (element.has("alt", "role") or has_own_name(element) or is_hidden(element))


RULE = Rule(
    id="image-without-alt",
    kind="ux/a11y",
    severity="low",
    about="""An image has no `alt` attribute.

    People who can't see it get its file name. An empty `alt` marks decoration, and is fine unless it replaces
    the only name that a link had.""",
    check=EachSide(check),
    languages=MARKUP,
    references=("WCAG 1.1.1",),
    fires=(
        Example("top.html", '<a href="/"><img src="a.png" alt=""></a>', '<a href="/"><img src="a.png" alt="Home"></a>'),
        Example("team.html", '<img src="{% static "team.png" %}">'),
        Example("Face.tsx", "const Photo = styled('img')({});\nconst Face = () => <Photo src={url} />;"),
    ),
    near_misses=(
        Example("card.tsx", "export const GET = () => new ImageResponse(<img src={logo} />);"),
        Example("examples/basic.html", '<img src="tea.png">'),
        Example("shop.html", '<figure>\n<img class="wide"\n  src="tea.png">\n</figure>', before='<img src="tea.png">'),
        Example("team.hbs", '<img src="{{url}}" alt=""><!-- <img src="old.png"> -->'),
    ),
)
