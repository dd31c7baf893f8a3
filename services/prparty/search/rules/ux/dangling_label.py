from collections.abc import Iterator
from itertools import pairwise

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import FIELDS, is_component
from prparty.search.analysis.pages.markup import MARKUP, Element, Text, elements, is_computed
from prparty.search.analysis.pages.templates import VALUE
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code, WholeChange

_REFERENCES = ("for", "aria-labelledby", "aria-describedby", "aria-controls")
_ID = regex(r"""(?<![\w-])id ?(?:=>?|:) ?["':]([\w-]+)""")


def check(code: Code) -> Iterator[Hit]:
    found = code.shared(elements)
    references = [(each, name, target) for each in found for name in _REFERENCES for target in _targets(each, name)]
    ids = {element.fixed("id") for element in found}
    targets = [target for _, _, target in references]
    if ids.issuperset(targets) and len(set(targets)) == len(targets):
        return
    old_ids = {element.fixed("id") for element in code.file.before.shared(elements)}
    claimed = ids.intersection(targets)
    old_targets = {element.fixed(name) for element in code.file.before.shared(elements) for name in _REFERENCES}
    orphaned = (old_targets & ids) - claimed - {""}
    yield from _shared_targets([each for each, name, target in references if name == "for"], orphaned)
    # A component may make an id from any of its properties.
    handed_on = {value.strip("'\"") for each in found if is_component(each) for value in each.sources.values()}
    for element, name, target in references:
        was_dangling = code is code.file.after and target in old_targets and target not in old_ids
        if target in ids or target in handed_on or was_dangling:
            continue
        if code is code.file.after and target in old_ids and target in code.file.change.shared(_added_ids):
            continue
        was_retargeted = bool(orphaned) and target not in old_targets
        if (
            (target in old_ids and not _is_beside_a_widget(element))
            or was_retargeted
            or _has_rival(element, name, claimed)
        ):
            yield Hit(
                element.span,
                title=f'`{name}="{target}"` points at no element',
                explanation=f"Nothing here has the id `{target}`, so the text is not read out with its control"
                + (", and clicking the label does nothing." if name == "for" else "."),
                fix=f"Make `{name}` and the `id` of the intended element the same.",
                key=target,
            )


def _added_ids(change: WholeChange) -> set[str]:
    """The element may have moved to a partial, or be made by a helper or a script."""
    return {name for file in change.files.values() for name in _ID.findall(file.added_text)}


def _targets(element: Element, name: str) -> list[str]:
    value = element.fixed(name)
    return [value] if value and name == "for" else value.split()


def _shared_targets(labels: list[Element], orphaned: set[str]) -> Iterator[Hit]:
    for first, second in pairwise(labels):
        target = second.fixed("for")
        own = [each.fixed("id") for each in second.descendants() if each.tag in FIELDS] or sorted(orphaned)
        if target == first.fixed("for") and own and own[0] not in ("", target):
            yield Hit(
                second.span,
                title=f"Two labels point at `{target}`",
                explanation=f"Clicking this one reaches the wrong field, and `{own[0]}` is left without a label.",
                fix=f'Write `for="{own[0]}"` on the label that belongs to it.',
                key=target,
            )


def _is_beside_a_widget(label: Element) -> bool:
    """Such as `{{ form.email }}`, which prints a field with its id."""
    siblings = label.parent.children if label.parent else []
    return any(isinstance(each, Text) and VALUE in each.text for each in siblings)


def _has_rival(label: Element, name: str, claimed: set[str]) -> bool:
    """Whether the field that it must mean is right there, since an id may otherwise come from another template."""
    if name != "for" or not label.parent or len(label.parent.children) > 8:
        return False
    fields = [each for each in label.parent.descendants() if each.tag in FIELDS and each.fixed("type") != "hidden"]
    return any(
        not (each.has_unknown_attributes or is_computed(each.attributes.get("id", "")) or each.fixed("id") in claimed)
        for each in fields
    )


RULE = Rule(
    id="dangling-label",
    kind="ux/a11y",
    severity="low",
    about="""A label or an ARIA reference names an id that no element has.

    The control is left without its name or description. Ids can come from other templates, so the rule speaks only
    when the change took the id away, or the label's own field has another.""",
    check=EachSide(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 1.3.1",),
    fires=(
        Example("form.html", '<label for="a"><input id="a">A</label>\n<label for="a"><input id="b">B</label>'),
        Example("form.html", '<p><label for="mail">Mail</label><input id="email"></p>'),
        Example(
            "form.html",
            '<h2>Plan</h2>\n<div aria-labelledby="plan"></div>',
            before='<h2 id="plan">Plan</h2>\n<div aria-labelledby="plan"></div>',
        ),
    ),
    near_misses=(
        Example(
            "Form.vue",
            """<template><p><label for="tea">Tea</label><Picker :name="'tea'" /></p></template>""",
            before='<template><p><label for="tea">Tea</label><select id="tea"></select></p></template>',
        ),
        Example(
            "form.html",
            '<p><label for="tea">Tea</label><input name="tea"></p>',
            before='<dt><label for="tea">Tea</label></dt><dd><input name="tea"></dd>',
        ),
        Example("form.html", '<p><label for="id_mail">Mail</label>{{ form.mail }}</p>'),
    ),
)
