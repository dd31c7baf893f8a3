from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import wording
from prparty.search.analysis.pages.markup import MARKUP, elements
from prparty.search.analysis.text.wording import stems_in
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import string_value
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import enclosing, field, first_line, parts, text_of

_LABEL_KEYS = ("label", "verbose_name", "title", "Header", "header", "placeholder", "aria-label")
_NAME_KEYS = ("name", "accessor", "accessorKey", "field", "key", "id", "for", "value")
_QUOTED = regex(r"""^(?:[\w.$]{1,20}\()?["']([A-Z][^"'\n]{1,60})["']\)?$""")
_REACH = 60  # lines within which two fields count as neighbours


class _Labelled(NamedTuple):
    name: str
    label: str
    line: int

    @property
    def stems(self) -> set[str]:
        return stems_in(self.name) - {"id"}

    @property
    def fit(self) -> int:
        """How many of the name's words the label has."""
        words = stems_in(self.label)
        return sum(any(word.startswith(stem[:4]) for word in words) for stem in self.stems)

    @property
    def is_exact(self) -> bool:
        return self.stems == stems_in(self.label)


def check(file: FileChange) -> Iterator[Hit]:
    if not any(key in line for _, line in file.added for key in (*_LABEL_KEYS, "<option")):
        return
    fields = _labelled(file.after)
    changed = [each for each in fields if file.after.line_map.is_changed(each.line)]
    if not changed:
        return
    old = _labelled(file.before)
    known = {(each.name, each.label) for each in old}
    by_label, by_name = defaultdict(list), {each.name: each for each in old}
    for each in fields:
        by_label[each.label].append(each)
    for suspect in (each for each in changed if (each.name, each.label) not in known):
        twins = [each for each in by_label[suspect.label][:20] if abs(each.line - suspect.line) < _REACH]
        was = by_name.get(suspect.name)
        owner = next((twin for twin in twins if _has_better_claim(twin, suspect, was)), None)
        if owner:
            evidence = f"That is the label of `{owner.name}` on line {owner.line}"
        elif was and was.is_exact and not suspect.fit and " " in suspect.label:
            evidence = f'It was "{was.label}", and the new text has nothing to do with the field\'s name'
        else:
            continue
        yield Hit(
            suspect.line,
            title=f'`{suspect.name}` is labelled "{suspect.label}"',
            explanation=f"{evidence}, so people will take this field for another.",
            fix=f"Give `{suspect.name}` a label that describes it.",
        )


def _has_better_claim(twin: _Labelled, suspect: _Labelled, was: _Labelled | None) -> bool:
    if twin.stems <= suspect.stems:
        return False
    return (twin.is_exact and twin.fit > suspect.fit) or (was is not None and was.fit > suspect.fit)


def _labelled(code: Code) -> list[_Labelled]:
    return [*_in_markup(code), *(_in_code(code) if code.language in CODE else ())]


def _in_markup(code: Code) -> Iterator[_Labelled]:
    for element in code.shared(elements):
        name = next(filter(None, map(element.fixed, _NAME_KEYS)), "")
        content = wording(element) if name and element.tag in ("label", "option") else ""
        label = content or next((wording(element, key) for key in _LABEL_KEYS if element.has(key)), "")
        if name and label:
            yield _Labelled(name, label, element.span[0] + element.opening.partition(label)[0].count("\n"))


def _in_code(code: Code) -> Iterator[_Labelled]:
    """`name = Field(label="…")` and `{name: "…", label: "…"}`, in the whole file since neighbours matter."""
    for pair in code.document.nodes("keyword_argument", "pair"):
        if _key(pair) not in _LABEL_KEYS or not (label := _QUOTED.match(text_of(pair.field("value")))):
            continue
        siblings = {_key(each): each.field("value") for each in parts(pair.parent())[:20]}
        names = [string_value(value, code.grammar) for key in _NAME_KEYS if (value := siblings.get(key))]
        holder = enclosing(pair, ("assignment", "block")) if pair.kind() == "keyword_argument" else None
        if name := next(filter(None, names), text_of(holder and holder.field("left"))):
            yield _Labelled(name, label[1], first_line(pair))


def _key(pair: SgNode) -> str:
    return text_of(field(pair, "name", "key")).strip("\"':")


RULE = Rule(
    id="mismatched-label",
    kind="ux/copy",
    severity="low",
    about="""A field or column carries a label that belongs to something else.

    It happens when a definition is copied and only its name is changed. The rule speaks when a neighbour has the same
    label and the name to match, or when a label that matched its field gives way to an unrelated phrase.""",
    check=EachFile(check),
    languages=MARKUP | CODE,
    fires=(
        Example("forms.py", 'city = Field(label=_("City"))\ncountry = Field(label=_("City"))'),
        Example(
            "table.ts",
            "show([\n{ key: 'startDate', title: 'Start date' },\n{ key: 'endDate', title: 'Start date' },\n]);",
        ),
        Example("form.html", '<label for="city">City</label>\n<label for="zip">City</label>'),
    ),
    near_misses=(
        Example("forms.py", 'city = Field(label=_("City"))\ncity_id = Field(label=_("City"))'),
        Example("forms.py", 'q = Field(label=_("Search"))\nzip = Field(label=_("Postcode"))'),
    ),
)
