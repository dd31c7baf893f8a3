"""Finds where in a forge's diff a finding can stand."""

from prparty.domain.changes import LineMap, merge_spans, near_hunks
from prparty.forges.forge import Anchor
from prparty.v1.change_pb2 import ChangedFile, ChangeKind
from prparty.v1.finding_pb2 import Finding

_CONTEXT_LINES = 3  # that every forge shows around a change


def anchor_of(finding: Finding, file: ChangedFile | None) -> Anchor | None:
    """None if the diff shows none of its lines."""
    if file is None or file.kind == ChangeKind.CHANGE_KIND_DELETED:
        return None
    shown = [
        range(max(first, finding.line_start), min(last, finding.line_end) + 1)
        for first, last in merge_spans(near_hunks(file, _CONTEXT_LINES))
    ]
    lines = LineMap(file, from_new=True)
    places = [(span, line) for span in shown for line in span]
    if not places:
        return None
    span, line = next((place for place in places if lines.is_changed(place[1])), places[0])
    old_line = None if lines.is_changed(line) else lines.follow(line)
    return Anchor(file.path, file.old_path or file.path, span[0], span[-1], line, old_line)
