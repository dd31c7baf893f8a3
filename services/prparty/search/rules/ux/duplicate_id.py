from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FIELDS, is_component
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_OTHER_BRANCH = regex(
    r"\b(?:else|elif|elsif|when|empty|unless|endif|endblock|endmacro|v-if|v-else|define)\b|(?:\{\{|<%)-? ?end"
    r"|\{/if|\{\{/|@(?:if|case|default)\b|<(?:%|\?php) ?\}"
)
_CONDITION = regex(r"^(?:(?:v|x|ng)-(?:if|else|switch)|\*ng|if$|unless$|case$)")
_BLOCK = regex(r"\{%-? ?(for|endfor|if|endif)\b")


def check(code: Code) -> Iterator[Hit]:
    latest: dict[str, Element] = {}
    for element in code.shared(elements):
        name = element.fixed("id")
        if not name or is_component(element) or element.fixed("type") == "hidden":
            continue
        if any(each.tag == "svg" for each in (element, *element.ancestors())):
            continue  # drawing programs name every layer
        twin, latest[name] = latest.get(name), element
        if twin and _render_together(twin, element, code):
            cause = f"Line {twin.span[0]} has the same id."
        elif element.tag in (*FIELDS, "button") and _is_repeated(element, code):
            cause = "It stands in a loop, so every item gets the same id."
        else:
            continue
        yield Hit(
            twin.span if twin and not code.line_map.is_changed(*element.span) else element.span,
            title="An id is used more than once",
            explanation=f"{cause} Labels, links and scripts that name `{name}` all reach the first element only.",
            fix="Give each element an id of its own.",
            key=name,
        )


def _render_together(first: Element, second: Element, code: Code) -> bool:
    apart = {first, *first.ancestors()} ^ {second, *second.ancestors()}
    if code.language in ("html", "component"):
        if any(each.tag.endswith("template") or any(map(_CONDITION.search, each.attributes)) for each in apart):
            return False
        return not _OTHER_BRANCH.search("\n".join(code.document.lines[first.span[0] - 1 : second.span[0]]))
    # A component, such as a tab or a dialog, decides when its content shows.
    return not any(element.is_conditional or (element.tag and is_component(element)) for element in apart)


def _is_repeated(element: Element, code: Code) -> bool:
    """Not under a condition or in a dialog, which may show it for one item only."""
    for each in (element, *element.ancestors()):
        if any(map(_CONDITION.search, each.attributes)) or (each.tag and is_component(each)):
            return False
        if each.has("v-for") or each.is_conditional:
            return each.has("v-for", "key")
    return element.span[0] in code.shared(_lines_in_loops)


def _lines_in_loops(code: Code) -> set[int]:
    found: set[int] = set()
    blocks: list[str] = []
    for number, line in enumerate(code.document.lines, 1):
        marks = _BLOCK.findall(line)
        if not marks and blocks[-1:] == ["for"]:
            found.add(number)
        for mark in marks:
            if mark.startswith("end"):
                del blocks[-1:]
            else:
                blocks.append(mark)
    return found


RULE = Rule(
    id="duplicate-id",
    kind="ux/a11y",
    severity="low",
    about="""Two elements of a page have the same id, or a field in a loop has a fixed one.

    Clicking the second field's label then focuses the first. Elements in different branches of a template are
    left alone.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    fires=(
        Example("page.html", '<p id="note">Tea</p>\n<p id="note">Milk</p>'),
        Example("form.html", '<input id="city">\n<input id="city">'),
        Example("form.html", '{% for row in rows %}\n<input id="pick">\n{% endfor %}'),
        Example("Form.jsx", 'const Form = () => <form><input id="city" /><input id="city" /></form>;'),
    ),
    near_misses=(
        Example("form.hbs", '{{#town}}<input id="city">{{/town}}\n{{^town}}<input id="city">{{/town}}'),
        Example("form.html", '{% for row in rows %}\n{% if row.open %}\n<input id="pick">\n{% endif %}\n{% endfor %}'),
        Example("form.html", '{% if a %}\n<input id="city">\n{% else %}\n<select id="city"></select>\n{% endif %}'),
        Example("Form.jsx", 'const Form = () => <p>{a ? <input id="city" /> : <select id="city" />}</p>;'),
    ),
)
