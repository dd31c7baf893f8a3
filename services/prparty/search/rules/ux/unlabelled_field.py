from collections import Counter
from collections.abc import Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FIELDS, described, has_own_name, is_component, is_hidden
from prparty.search.analysis.pages.habits import worth_telling
from prparty.search.analysis.pages.markup import MARKUP, Element, Text, elements, is_computed
from prparty.search.analysis.pages.templates import VALUE
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange

_SELF_LABELLED_TYPES = ("hidden", "submit", "reset", "button", "image")
_WORD = regex(r"[\w-]+")
_HELPER = regex(r"(?:label|hidden)[^\n]{0,200}\bdo\b")
_LABEL_HELPER = regex(r"\blabel_tag\b|<%= ?\w{1,20}\.label[ (]:|\bform_label\(|\bLabelFor\(")
_MOST_SIBLINGS = 8
_LIBRARY_FIELDS = ("Checkbox", "Switch", "Radio", "Slider")


def check(code: Code) -> Iterator[Hit]:
    for element in worth_telling(code, _is_unlabelled):
        yield Hit(
            element.span,
            title="A form field has no label tied to it",
            explanation=f"A screen reader announces what kind of field {described(element)} is, but not what it is "
            "for, and no nearby text can be clicked to reach it.",
            fix="Tie a `<label>` to it with `for` and `id`, or give it an `aria-label`.",
        )


def _is_unlabelled(element: Element, code: Code) -> bool:
    if not _is_field(element, code) or has_own_name(element) or is_hidden(element) or not _is_filled_in(element):
        return False
    if element.has("id") and _may_be_labelled_by_id(element, code):
        return False
    if any(map(_may_label, element.ancestors())) or _is_wrapped_unseen(element) or _has_stray_label(element, code):
        return False
    return not _has_prompt(element) or code.file.shared(_loses_a_label)


def _targets(code: Code) -> set[str]:
    return {element.sources["for"] for element in code.shared(elements) if element.has("for")}


def _is_filled_in(field: Element) -> bool:
    """Not one that only shows a value, nor a file picker that a button opens."""
    locks = [name for name in ("disabled", "readonly") if name in field.attributes]
    is_fixed = any(field.attributes[name] != VALUE or field.sources[name].strip("{}") == "true" for name in locks)
    is_picker = field.fixed("type") == "file" and (field.has("ref") or "sr-only" in field.sources.get("class", ""))
    return not (is_fixed or is_picker or field.sources.get("tabindex") == "-1")


def _has_prompt(field: Element) -> bool:
    """A placeholder, or a first option that stands for one, is poor but not silent."""
    first = next(field.descendants(), None)
    return field.has("placeholder") or (
        first is not None and first.attributes.get("value") == "" and any(first.texts())
    )


def _is_wrapped_unseen(field: Element) -> bool:
    """A component that is only a field is labelled by its user, and a helper's block may be a label or hidden."""
    holder = field.parent
    if holder is None or (len(holder.children) == 1 and holder.tag in ("", "template")):
        return True
    return any(isinstance(each, Text) and _HELPER.search(each.source) for each in holder.children[:_MOST_SIBLINGS])


def _has_stray_label(field: Element, code: Code) -> bool:
    """Then the label's `for` is at fault, which dangling-label reports."""
    near = (child for holder in islice(field.ancestors(), 3) for child in holder.children[:_MOST_SIBLINGS])
    labels = (each for each in near if isinstance(each, Element) and each.fixed("for"))
    return any(each.fixed("for") not in code.shared(_ids) for each in labels)


def _ids(code: Code) -> set[str]:
    return {element.fixed("id") for element in code.shared(elements)}


def _loses_a_label(file: FileChange) -> bool:
    return file.removed_text.lower().count("label") > file.added_text.lower().count("label")


def _is_field(element: Element, code: Code) -> bool:
    if element.tag in _LIBRARY_FIELDS:
        is_bare = not element.children and "label" not in element.opening.lower()
        return is_bare and "@mui/" in code.document.text
    kind = element.attributes.get("type", "")
    return element.tag in FIELDS and kind not in _SELF_LABELLED_TYPES and not is_computed(kind)


def _may_be_labelled_by_id(field: Element, code: Code) -> bool:
    """An id that is passed in, or that a helper names or may derive, is probably a label's target."""
    if not field.attributes["id"].strip(VALUE) or field.sources["id"] in code.shared(_targets):
        return True
    if code.shared(_prints_labels):
        return True
    name = field.fixed("id")
    return code.shared(_word_counts)[name] > _WORD.findall(field.opening).count(name)


def _prints_labels(code: Code) -> bool:
    return _LABEL_HELPER.search(code.document.text) is not None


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
    ARIA name, a title or, unless the change removes a label, a placeholder. It leaves alone hidden and read-only
    fields, and those inside a form component.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 1.3.1",),
    fires=(
        Example("rows.html", '<td><input type="checkbox" name="row" value="{{ row.pk }}"></td>'),
        Example("Form.jsx", 'const Form = () => <p><label>Size</label><select name="size" /></p>;'),
        Example("find.html", '<p><input placeholder="Tea"></p>', '<label>Find <input placeholder="Tea"></label>'),
    ),
    near_misses=(
        Example("Form.jsx", 'const Form = () => <p>Size <select name="size" disabled={true} /></p>;'),
        Example("rows.html", '<p>Total <input value="{{ total }}" disabled></p>'),
        Example("form.html.erb", '<p><%= f.label :city %><input id="user_city"></p>'),
        Example("form.html", '<p><label for="mail">Mail</label><input id="email"></p>'),
        Example("rows.html", '<input id="row-{{ n }}"><label for="row-{{ n }}">Pick</label><input type="hidden">'),
        Example("Form.jsx", 'const Form = () => <label>Size <select name="size" /></label>;'),
    ),
)
