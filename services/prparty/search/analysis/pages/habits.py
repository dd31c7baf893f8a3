"""Which of a page's accessibility faults its authors would want to hear of."""

from collections.abc import Callable, Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import has_own_name, is_component, is_icon
from prparty.search.analysis.pages.markup import Element, elements
from prparty.search.engine.subjects import Code, FileChange, WholeChange

_NOT_SERVED = regex(r"(?i)(?:^|/)(?:examples?|demos?|samples?|fixtures|mockups?|prototypes?|dist)/|\.stor(?:y|ies)\.")
_WAIVER = regex(r"(?:-disable|-ignore)[^<>]{0,200}?a11y")
_FILE_WAIVER = regex(r"(?:eslint-disable|biome-ignore-all) [^<>*]{0,200}?a11y")
_WAIVER_REACH = 5  # lines
_IDENTIFYING = ("name", "id", "href", "src", "onclick", "onchange")
_VALUE = regex(r"""=(?:"([^"\n]{1,200})"|\{([^\n]{1,200})\}|'([^'\n]{1,200})')""")


def worth_telling(code: Code, is_faulty: Callable[[Element, Code], bool]) -> Iterator[Element]:
    """The faulty elements, less those of samples, those that a linter was told to pass, and old ones in new markup."""
    found = [element for element in code.shared(elements) if is_faulty(element, code)]
    if not found or _NOT_SERVED.search(code.path) or _FILE_WAIVER.search(code.document.text):
        return
    file = code.file
    if code is file.after:
        old = [element for element in file.before.shared(elements) if is_faulty(element, file.before)]
        if len(found) <= len(old):
            return
        rewritten = {_identity(each) for each in old if file.before.line_map.is_changed(*each.span)}
        unread = file.shared(_openings_around_components)
        found = [each for each in found if not _is_carried_over(each, rewritten, code) and each.opening not in unread]
    yield from (element for element in found if not _is_waived(element, code))


def _openings_around_components(file: FileChange) -> set[str]:
    """What held only an unknown component had the benefit of the doubt, and may have been as faulty."""
    return {
        element.opening
        for element in file.before.shared(elements)
        if len(inside := [each for each in element.children if isinstance(each, Element)]) == 1
        and not file.before.line_map.is_changed(*element.span)
        and not (inside[0].children or has_own_name(inside[0]) or any(text.text.strip() for text in element.texts()))
        and is_component(inside[0])
        and not is_icon(inside[0])
    }


def _identity(element: Element) -> tuple[str, ...]:
    return tuple(filter(None, (element.sources.get(name, "").strip("#") for name in _IDENTIFYING)))


def _is_carried_over(element: Element, rewritten: set[tuple[str, ...]], code: Code) -> bool:
    """Restyled where it stood, or moved into a new file."""
    identity = _identity(element)
    if not identity or not code.line_map.is_changed(*element.span):
        return False
    return identity in rewritten or (code.file.is_new and code.file.change.shared(_removed_values).issuperset(identity))


def _removed_values(change: WholeChange) -> set[str]:
    return {"".join(groups) for file in change.files.values() for groups in _VALUE.findall(file.removed_text)}


def _is_waived(element: Element, code: Code) -> bool:
    first, last = element.span
    return _WAIVER.search("\n".join(code.document.lines[max(first - 1 - _WAIVER_REACH, 0) : last])) is not None
