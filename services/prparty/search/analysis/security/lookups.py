"""Lookups by id that a change frees from the record or the queryset that confined them."""

from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.changed_names import MAX_REMOVALS
from prparty.search.analysis.edits.counterparts import edited_scopes
from prparty.search.analysis.edits.removals import is_bare_removal
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.calls import Call
from prparty.syntax.functions import Function
from prparty.syntax.nodes import first_line, parts

_LOOKUP = regex(
    r"^(?:get|get_object_or_404|filter(?:_by)?|where|find_by!?|(?:find|delete|update)(?:One|First|Unique|Many)?)$"
)
_FROM_A_CALLER = regex(r"\b(?:request|req|params|input)\b")
_RECORD = regex(r"^@?[a-z][\w.]*$")
_OWN_LOOKUP = regex(r"\bself\.(?:get_object|get_queryset)\(")
_BY_KEY = regex(r"(?:\.objects\.get\(|get_object_or_404\([A-Z][\w.]*, ?)(?:pk|id)=[^,()]+\)")
_IDS = frozenset({"id", "pk", "_id", "uuid"})


def freed_lookups(file: FileChange) -> Iterator[tuple[int, Function, str]]:
    """The new line, its function, and the name of what confined it."""
    for old, new in file.shared(edited_scopes)[:MAX_REMOVALS]:
        was, now = old.node.text(), new.node.text()
        if not _FROM_A_CALLER.search(now):
            continue
        if (own := _OWN_LOOKUP.search(was)) and not _OWN_LOOKUP.search(now):
            if (bare := _BY_KEY.search(now)) and bare[0] not in was:
                yield first_line(new.node) + now.count("\n", 0, bare.start()), new, own[0] + ")"
            continue
        had, has = _lookups(file.before, old), _lookups(file.after, new)
        for (before, old_keys), (after, new_keys) in zip(had, has, strict=True) if len(had) == len(has) else ():
            lost = old_keys.keys() - new_keys.keys()
            if len(lost) == 1 and new_keys.items() < old_keys.items() and is_bare_removal(file, first_line(before)):
                key = lost.pop()
                if _names_a_record(key, old_keys[key]) and old_keys[key].partition(".")[0].lstrip(
                    "@"
                ) in identifiers_in(now):
                    yield first_line(after), new, key


def _names_a_record(key: str, value: str) -> bool:
    """As in `folder=folder` or `folderId: folder.id`, and unlike `status=wanted`."""
    subject = key.rpartition("__")[2].lower()
    is_variable = _RECORD.match(value) is not None and value not in ("true", "false", "null", "nil")
    return is_variable and (subject.endswith("id") or subject.startswith(value.rpartition(".")[2].lstrip("@").lower()))


def _lookups(code: Code, function: Function) -> list[tuple[SgNode, dict[str, str]]]:
    calls = (call for call in code.document.calls(within=function.node) if _LOOKUP.match(call.name))
    return [(call.node, keys) for call in calls if not _IDS.isdisjoint(keys := _keys(call))]


def _keys(call: Call) -> dict[str, str]:
    """Its conditions, as keywords or in an object, which may stand under `where`."""
    nodes = parts(call.node.field("arguments"))
    nodes = parts(nodes[0]) if nodes and nodes[0].kind() == "object" else nodes
    nodes = next((parts(parts(node)[-1]) for node in nodes if node.text().startswith("where:")), nodes)
    pairs = (parts(node) or [node] for node in nodes if node.kind().startswith(("pair", "keyword_arg", "shorthand")))
    return {sides[0].text().strip("'\":"): sides[-1].text() for sides in pairs}
