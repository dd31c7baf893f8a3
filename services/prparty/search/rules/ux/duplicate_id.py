from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FIELDS, is_component
from prparty.search.analysis.pages.markup import MARKUP, Element, elements
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code

_OTHER_BRANCH = regex(r"\b(?:else|elif|elsif|when|empty|unless|endif|endblock|v-if|v-else|define)\b|\{\{ ?end|<% end")
_LOOP = regex(r"\{%-? ?(for|endfor)\b")


def check(code: Code) -> Iterator[Hit]:
    latest: dict[str, Element] = {}
    for element in code.shared(elements):
        name = element.fixed("id")
        if not name or is_component(element) or element.fixed("type") == "hidden":
            continue
        twin, latest[name] = latest.get(name), element
        if twin and _render_together(twin, element, code):
            cause = f"Line {twin.span[0]} uses it too."
        elif element.tag in (*FIELDS, "button") and _is_repeated(element, code):
            cause = "It stands in a loop, so every item gets it."
        else:
            continue
        yield Hit(
            twin.span if twin and not code.line_map.is_changed(*element.span) else element.span,
            title=f"The id `{name}` is used more than once",
            explanation=f"{cause} Labels, links and scripts that name it all reach the first element only.",
            fix="Give each element an id of its own.",
            key=name,
        )


def _render_together(first: Element, second: Element, code: Code) -> bool:
    apart = {first, *first.ancestors()} ^ {second, *second.ancestors()}
    if code.language in ("html", "component"):
        if any(each.has("v-if", "v-else", "v-else-if") for each in apart):
            return False
        return not _OTHER_BRANCH.search("\n".join(code.document.lines[first.span[0] - 1 : second.span[0]]))
    return not any(element.is_conditional for element in apart)


def _is_repeated(element: Element, code: Code) -> bool:
    if any(each.has("v-for") or (each.is_conditional and each.has("key")) for each in (element, *element.ancestors())):
        return True
    depth = 0
    for line, word in code.shared(_loop_marks):
        if line < element.span[0]:
            depth += 1 if word == "for" else -1
        elif line == element.span[0]:
            return False
    return depth > 0


def _loop_marks(code: Code) -> list[tuple[int, str]]:
    return [(number, word) for number, line in enumerate(code.document.lines, 1) for word in _LOOP.findall(line)]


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
        Example("form.html", '<input id="city">\n<input id="city">'),
        Example("form.html", '{% for row in rows %}\n<input id="pick">\n{% endfor %}'),
        Example("Form.jsx", 'const Form = () => <form><input id="city" /><input id="city" /></form>;'),
    ),
    near_misses=(
        Example("form.html", '{% if a %}\n<input id="city">\n{% else %}\n<select id="city"></select>\n{% endif %}'),
        Example("Form.jsx", 'const Form = () => <p>{a ? <input id="city" /> : <select id="city" />}</p>;'),
    ),
)
