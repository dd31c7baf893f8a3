from collections import Counter
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FIELDS, described, has_own_name, is_component, is_hidden
from prparty.search.analysis.pages.markup import MARKUP, Element, elements, is_computed
from prparty.search.analysis.pages.templates import VALUE
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange

_SELF_LABELLED_TYPES = ("hidden", "submit", "reset", "button", "image")
_WORD = regex(r"[\w-]+")
_LIBRARY_FIELDS = ("Checkbox", "Switch", "Radio", "Slider")


def check(code: Code) -> Iterator[Hit]:
    found = code.shared(elements)
    labelled = {element.sources["for"] for element in found if element.has("for")}
    for element in found:
        if not _is_field(element, code) or has_own_name(element) or is_hidden(element):
            continue
        if element.has("id") and (element.sources["id"] in labelled or _may_be_labelled_elsewhere(element, code)):
            continue
        if any(_may_label(ancestor) for ancestor in element.ancestors()):
            continue
        # Browsers fall back on the placeholder, which is poor but not silent.
        if not element.has("placeholder") or code.file.shared(_loses_a_label):
            yield Hit(
                element.span,
                title=f"{described(element)} has no label",
                explanation="A screen reader announces the kind of field but not what it is for, and no nearby text "
                "can be clicked to reach it.",
                fix="Tie a `<label>` to it with `for` and `id`, or give it an `aria-label`.",
            )


def _loses_a_label(file: FileChange) -> bool:
    return file.removed_text.lower().count("label") > file.added_text.lower().count("label")


def _is_field(element: Element, code: Code) -> bool:
    if element.tag in _LIBRARY_FIELDS:
        is_bare = not element.children and "label" not in element.opening.lower()
        return is_bare and "@mui/" in code.document.text
    kind = element.attributes.get("type", "")
    return element.tag in FIELDS and kind not in _SELF_LABELLED_TYPES and not is_computed(kind)


def _may_be_labelled_elsewhere(field: Element, code: Code) -> bool:
    """An id that is passed in, or that a helper names, is probably a label's target."""
    if not field.attributes["id"].strip(VALUE):
        return True
    name = field.fixed("id")
    return code.shared(_word_counts)[name] > _WORD.findall(field.opening).count(name)


def _word_counts(code: Code) -> Counter[str]:
    return Counter(_WORD.findall(code.document.text))


def _may_label(ancestor: Element) -> bool:
    tag = ancestor.written.lower()
    is_wrapper = is_component(ancestor) and any(word in tag for word in ("field", "control", "formitem", "tooltip"))
    return "label" in tag or is_wrapper or ancestor.has("label")


RULE = Rule(
    id="unlabelled-field",
    kind="ux/a11y",
    severity="low",
    about="""A form field has no label.

    Text that merely stands next to a field is not read out with it. The rule accepts a wrapping or linked label, an
    ARIA name, a title or, unless the change removes a label, a placeholder. It leaves alone hidden
    fields and those inside a form component.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 1.3.1",),
    fires=(
        Example("rows.html", '<td><input type="checkbox" name="row" value="{{ row.pk }}"></td>'),
        Example("Form.jsx", 'const Form = () => <p><label>Size</label><select name="size" /></p>;'),
        Example("find.html", '<input placeholder="Tea">', before='<label>Find <input placeholder="Tea"></label>'),
    ),
    near_misses=(
        Example("rows.html", '<input id="row-{{ n }}"><label for="row-{{ n }}">Pick</label><input type="hidden">'),
        Example("Form.jsx", 'const Form = () => <label>Size <select name="size" /></label>;'),
    ),
)
