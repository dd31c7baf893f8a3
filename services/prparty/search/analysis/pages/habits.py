"""Which of a page's accessibility faults its authors would want to hear of."""

from collections.abc import Callable, Iterator
from itertools import islice

from prparty.domain.patterns import regex
from prparty.search.analysis.pages.accessibility import has_own_name, is_component, is_icon
from prparty.search.analysis.pages.markup import Element, Text, elements
from prparty.search.analysis.pages.templates import LOGIC
from prparty.search.engine.subjects import Code, FileChange, WholeChange

_NOT_SERVED = regex(
    r"(?i)(?:^|/)(?:examples?|demos?|samples?|fixtures|mockups?|prototypes?|style_?guide|dist)/|\.stor(?:y|ies)\."
)
_DRAWN = regex(r"\bnew ImageResponse\(|\bsatori\(")  # markup that becomes a picture
_WAIVER = regex(r"(?:-disable|-ignore)[^<>]{0,200}?a11y")
_FILE_WAIVER = regex(r"(?:eslint-disable|biome-ignore-all) [^<>*]{0,200}?a11y")
_WAIVER_REACH = 5  # lines
_MOST_INSIDE = 30
_SILENT = f" \t\r\n{LOGIC}"
_LEADING_CLASSES = 4
_IDENTIFYING = ("name", "id", "href", "src", "onclick", "onchange")
_VALUE = regex(r"""=(?:"([^"\n]{1,200})"|\{([^\n]{1,200})\}|'([^'\n]{1,200})')""")


def worth_telling(code: Code, is_faulty: Callable[[Element, Code], bool]) -> Iterator[Element]:
    """The faulty elements, less those of samples, those that a linter was told to pass, and old ones in new markup."""
    found = [element for element in code.shared(elements) if is_faulty(element, code)]
    if (
        not found
        or _NOT_SERVED.search(code.path)
        or any(each.search(code.document.text) for each in (_FILE_WAIVER, _DRAWN))
    ):
        return
    file = code.file
    if code is file.after:
        old = [element for element in file.before.shared(elements) if is_faulty(element, file.before)]
        if len(found) <= len(old):
            return
        rewritten = {_identity(each) for each in old if file.before.line_map.is_changed(*each.span)}
        unread = file.shared(_openings_around_components)
        found = [each for each in found if not _is_carried_over(each, rewritten, code) and each.opening not in unread]
        found = [each for each in found if not _is_pasted(each, is_faulty.__name__, code)]
    yield from (element for element in found if not _is_waived(element, code))


def _is_pasted(element: Element, fault: str, code: Code) -> bool:
    """A copy of what the change has put in another file too, where the fault is told once."""
    icons = [each.written for each in element.descendants() if is_icon(each) and each.tag != "svg"]
    looks = " ".join([*icons[:1], *element.sources.get("class", "").split()[:_LEADING_CLASSES]])
    if not looks or not code.line_map.is_changed(*element.span):
        return False
    key = fault, element.tag, looks, element.fixed("name") or element.fixed("id")
    return code.file.change.shared(_first_places).setdefault(key, code.path) != code.path


def _first_places(_: WholeChange) -> dict[tuple[str, ...], str]:
    return {}


def _openings_around_components(file: FileChange) -> set[str]:
    """What held only an unknown component or an included picture may have been as faulty before."""
    return {
        element.opening
        for element in file.before.shared(elements)
        if not file.before.line_map.is_changed(*element.span) and _holds_only_pictures(element)
    }


def _holds_only_pictures(element: Element) -> bool:
    if not element.children or has_own_name(element):
        return False
    inside = list(islice(element.contents(), _MOST_INSIDE))
    pictures = [each for each in inside if (".svg" in each.source if isinstance(each, Text) else is_component(each))]
    has_words = any(isinstance(each, Text) and each.text.strip(_SILENT) and each not in pictures for each in inside)
    return bool(pictures) and not has_words and not any(isinstance(e, Element) and has_own_name(e) for e in inside)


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
