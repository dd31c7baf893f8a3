from collections import Counter, defaultdict
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.hunks import added_code
from prparty.search.analysis.pages.accessibility import FIELDS, described, has_own_name, has_readable_content
from prparty.search.analysis.pages.markup import MARKUP, Element, Text, elements
from prparty.search.analysis.pages.templates import VALUE
from prparty.search.analysis.text.wording import excerpt
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange

_NAMES = ("aria-label", "aria-labelledby", "label", "title", "alt")
_LOSSES = {
    "aria-label": "its name",
    "aria-labelledby": "its name",
    "aria-describedby": "its description",
    "aria-expanded": "whether it is open",
    "aria-pressed": "whether it is on",
    "aria-checked": "whether it is on",
    "aria-selected": "whether it is selected",
    "aria-current": "that it is the current item",
    "aria-invalid": "that its value is wrong",
    "aria-sort": "how it is sorted",
    "aria-live": "its updates",
    "aria-modal": "that it is modal",
    "aria-haspopup": "that it opens a menu",
    "aria-required": "that it must be filled in",
    "aria-disabled": "that it is disabled",
    "aria-busy": "that it is loading",
    "aria-valuenow": "its value",
    "aria-level": "its level",
    "role": "what it is",
    "scope": "which cells it heads",
    "for": "which field it labels",
    "lang": "its language",
}
# Elsewhere these are invalid, or are a component's own properties.
_ONLY_ON = {"scope": ("th",), "for": ("label", "Label"), "lang": ("html", "div", "span", "p", "a", "blockquote")}
_MEANINGFUL = ("button", "label", "main", "nav", "h1", "h2", "h3", "th", "legend", "fieldset")
_PLAIN = ("div", "span", "p", "td", "a")
_SPOKEN_ONLY = regex(r"(?i)sr-only|visually-?hidden|screen-?reader")
_WORTH_A_LOOK = regex(
    rf"(?i)aria-|\b(?:role|scope|for|htmlFor|lang)=|<(?:{'|'.join(_MEANINGFUL)})\b|sr-only|visually|screen-?reader"
)
_MOST_CANDIDATES = 30


def check(file: FileChange) -> Iterator[Hit]:
    if file.is_deleted or not any(_WORTH_A_LOOK.search(line) for _, line in file.removed):
        return
    before, after = file.before.shared(elements), file.after.shared(elements)
    # What the file has as much of as before has only moved.
    fewer = _census(before) - _census(after)
    if not fewer:
        return
    yield from _deleted_alone(file, before, fewer)
    for old, new in _pairs(file, before, after):
        if new.has_unknown_attributes:
            continue
        target = old.fixed("for")
        if target and target.removeprefix("id_") not in file.source.after:
            continue  # it pointed at nothing
        if new.tag == "html" and any("documentElement.lang" in line for line in file.change.shared(added_code)):
            continue
        if loss := _loss(old, new, fewer):
            what, consequence = loss
            yield Hit(
                new.span,
                title=f"{described(new)} loses {what}",
                explanation=f"A screen reader no longer announces {consequence}.",
                fix=f"Put {what} back.",
            )


def _deleted_alone(file: FileChange, before: list[Element], fewer: Counter[str]) -> Iterator[Hit]:
    """A label or a text for screen readers is all that a hunk deletes, so what it named is still there."""
    hunks = {hunk.old_start: hunk for hunk in file.source.hunks if not hunk.new_count and hunk.old_count <= 5}
    for old in before:
        hunk = hunks.get(old.span[0])
        is_spoken = fewer["spoken"] and _SPOKEN_ONLY.search(old.opening) and has_readable_content(old)
        is_label = fewer["<label"] and old.tag == "label" and old.has("for")
        if not hunk or not (is_spoken or is_label) or any(each.tag in FIELDS for each in old.descendants()):
            continue
        if old.has("for") and old.sources["for"].removeprefix("id_") not in file.source.after:
            continue
        if is_spoken and old.parent and old.parent.has("title"):
            continue
        if not any("aria-label" in line for _, line in file.added):
            yield Hit(
                hunk.new_start,
                title="A label is deleted, and what it names stays",
                explanation=f"Without `{excerpt(old.opening, 70)}` a screen reader has nothing to announce here.",
                fix="Put it back, hidden from sight if need be.",
            )


def _census(found: list[Element]) -> Counter[str]:
    census = Counter(name for element in found for name in element.attributes if name in _LOSSES)
    census.update(f"<{element.tag}" for element in found if element.tag in _MEANINGFUL)
    census.update("spoken" for element in found if _SPOKEN_ONLY.search(element.opening))
    return census


def _pairs(file: FileChange, before: list[Element], after: list[Element]) -> Iterator[tuple[Element, Element]]:
    """Each old element that may have lost something, with the new one that is plainly the same."""
    by_line = defaultdict(list)
    for element in after:
        by_line[element.span[0]].append(element)
    unedited = {element.opening for element in before}
    for old in before:
        if not file.before.line_map.is_changed(*old.span) and not _has_spoken_text(old):
            continue
        line = file.before.line_map.follow(old.span[0])
        reach = _MOST_CANDIDATES if file.before.line_map.is_changed(old.span[0]) else 1
        nearby = [new for number in range(line, line + reach) for new in by_line.get(number, ())][:_MOST_CANDIDATES]
        if reach > 1:
            nearby = [new for new in nearby if new.opening not in unedited or new.opening == old.opening]
        new = max(nearby, key=lambda new: _likeness(old, new), default=None)
        if new and _likeness(old, new) >= 0.6:
            yield old, new


def _likeness(old: Element, new: Element) -> float:
    def marks(element: Element) -> set[str]:
        attributes = {f"{name}={value}" for name, value in element.sources.items() if name not in _LOSSES}
        texts = {child.source.strip() for child in element.children if isinstance(child, Text)}
        return {element.tag, *attributes, *texts} - {""}

    first, second = marks(old), marks(new)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _has_spoken_text(element: Element) -> bool:
    return any(isinstance(child, Element) and _SPOKEN_ONLY.search(child.opening) for child in element.children)


def _shows_words(element: Element) -> bool:
    """A component inside is as likely an icon as text."""
    is_translated = any(each.tag in ("Trans", "FormattedMessage") for each in element.descendants())
    return is_translated or (has_readable_content(element) and any(text.text.strip() for text in element.texts()))


def _contents(element: Element) -> set[str]:
    return {each.tag for each in element.descendants()} | {text.source.strip() for text in element.texts()} - {""}


def _had_effect(name: str, old: Element, new: Element) -> bool:
    """Whether the attribute meant something here, and still would."""
    if name in _ONLY_ON:
        return new.tag in _ONLY_ON[name] and (name != "lang" or new.tag == "html" or bool(old.fixed(name)))
    if new.has(name.removeprefix("aria-")) and name in ("aria-required", "aria-disabled", "aria-checked"):
        return False  # the native attribute says the same
    if name == "aria-label" and new.tag in ("div", "span", "p") and not new.has("role", "tabindex"):
        return False  # an element with no role takes no name
    if name == "role" and old.fixed(name) in ("presentation", "none", "document", "generic", "group"):
        return False
    # An author who adds one attribute for another is at work on this, and one who takes a handler away ends a feature.
    gained, dropped = new.attributes.keys() - old.attributes.keys(), old.attributes.keys() - new.attributes.keys()
    state = old.sources.get(name, "")
    if old.attributes[name] == VALUE and any(old.sources[each] == state for each in dropped - _LOSSES.keys()):
        return False  # the state is no longer shown to anyone
    return not any(each.startswith(("aria-", "role")) for each in gained) and not any(
        "click" in each or "toggle" in each for each in dropped
    )


def _loss(old: Element, new: Element, fewer: Counter[str]) -> tuple[str, str] | None:
    if old.tag != new.tag:
        if old.tag == "label" and not old.has("for") and not any(old.descendants()):
            return None  # it labelled nothing
        if old.tag.startswith("h") and any(each.tag == "img" for each in old.descendants()):
            return None  # a logo is no heading
        is_demoted = fewer[f"<{old.tag}"] and new.tag in _PLAIN and not new.has("role", "href")
        return (f"its `<{old.tag}>` tag", "what it is") if is_demoted else None
    if fewer["spoken"] and _has_spoken_text(old) and not has_own_name(new) and not has_readable_content(new):
        return "its text for screen readers", "its name"
    for name, consequence in _LOSSES.items():
        if not (fewer[name] and old.has(name)) or new.has(name) or not _had_effect(name, old, new):
            continue
        is_still_named = new.has(*_NAMES) or (new.tag in ("a", "button", "Button") and _shows_words(new))
        is_still_named |= new.tag.endswith("Button") and not (new.attributes or new.children)  # it brings its text
        is_still_named |= bool(_contents(new) - _contents(old)) and has_readable_content(new)
        is_redundant = name == "role" and new.tag not in ("div", "span", "Box")
        is_redundant |= name == "role" and any(each.fixed(name) == old.fixed(name) != "" for each in new.ancestors())
        is_wrapping = name == "for" and any(new.descendants())
        if not (is_redundant or is_wrapping or (name in _NAMES and is_still_named)):
            return f"`{name}`", consequence
    return None


RULE = Rule(
    id="accessibility-removed",
    kind="ux/a11y",
    severity="low",
    about="""An element stays, but loses an ARIA attribute, its hidden text or its meaningful tag.

    The page looks the same, so nobody who tests by eye notices. The rule leaves alone an attribute that moved to
    another element, a state that is no longer shown at all, and a name or language that something else now gives.""",
    check=EachFile(check),
    languages=MARKUP,
    whole_files=True,
    references=("WCAG 4.1.2",),
    fires=(
        Example(
            "Menu.tsx",
            "const Menu = () => <button onClick={flip}>Menu</button>;",
            before="const Menu = () => <button onClick={flip} aria-expanded={open}>Menu</button>;",
        ),
        Example("top.html", '<div class="big">{{ title }}</div>', before='<h1 class="big">{{ title }}</h1>'),
        Example("top.html", "{{ form.city }}", before='<label for="id_city">City</label>\n{{ form.city }}'),
        Example("top.html", "<th>\n</th>", before='<th>\n<span class="sr-only">Actions</span>\n</th>'),
    ),
    near_misses=(
        Example(
            "Go.tsx", "<a id='go' href={to}>Go</a>;", "<a id='go' href={to} aria-busy={slow} data-dim={slow}>Go</a>;"
        ),
        Example("a.html", '<label class="a">Kinds</label>', before='<label class="a" for="gone">Kinds</label>'),
        Example("a.html", '<a title="Go">\n</a>', before='<a title="Go">\n<span class="sr-only">Go</span>\n</a>'),
        Example("Row.tsx", "<Cell w={9}><Unseen>{t('Go')}</Unseen></Cell>;", "<Cell w={9} aria-label={t('Go')} />;"),
        Example("row.html", '<tr class="a"></tr>', before='<tr class="a" scope="row"></tr>'),
        Example(
            "bar.html",
            '<div role="progressbar">\n<div class="a"></div>\n<div class="b"></div>\n</div>',
            before='<div>\n<div class="a" role="progressbar"></div>\n<div class="b" role="progressbar"></div>\n</div>',
        ),
        Example("Go.tsx", "<Button><Trans id='go' /></Button>;", "<Button aria-label='Go'><Trans id='go' /></Button>;"),
        Example("top.html", '<span class="head">Extras</span>', before='<label class="head">Extras</label>'),
        Example("top.html", '<a href="/">Home</a>', before='<a href="/" aria-label="Home">Home</a>'),
        Example("top.html", "<p>Saved</p>", before='<p>Saved</p>\n<div role="alert" id="note"></div>'),
    ),
)
