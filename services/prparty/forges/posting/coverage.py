"""Decides whether a finding that a review lacks is fixed, or only was not looked for."""

from dataclasses import dataclass, field
from functools import cached_property

from prparty.forges.posting.markers import Entry
from prparty.v1.change_pb2 import Change, ChangedFile, FileStatus
from prparty.v1.finding_pb2 import Finding, FindingSource
from prparty.v1.review_pb2 import ReviewResult

_RULES, _MODEL, _TOOL = "rules", "model", "tool"
_TITLE_CHARACTERS = 80


@dataclass(frozen=True)
class Outcome:
    """A review, and what it had to work with."""

    result: ReviewResult
    change: Change = field(default_factory=Change)
    tool_rules: frozenset[str] | None = None  # of the findings in other tools' logs; None if no log was given

    @cached_property
    def files(self) -> dict[str, ChangedFile]:
        return {file.path: file for file in self.change.files}

    def entry_for(self, finding: Finding) -> Entry:
        is_models = finding.source == FindingSource.FINDING_SOURCE_MODEL
        finder = _MODEL if is_models else _TOOL if finding.rule in (self.tool_rules or ()) else _RULES
        return Entry(finding.fingerprint, finding.file, finding.title[:_TITLE_CHARACTERS], finder, finding.rule)

    def shows_fixed(self, entry: Entry) -> bool:
        """For an entry whose fingerprint the result no longer has."""
        return self._looked_with(entry.finder) and self._read(entry.path) and not self._lingers(entry)

    def _looked_with(self, finder: str) -> bool:
        usage = self.result.usage
        had_model = bool(usage.calls or usage.remembered_answers) or not self.result.files
        return {_MODEL: had_model, _TOOL: self.tool_rules is not None}.get(finder, True)

    def _read(self, path: str) -> bool:
        if (file := self.files.get(path)) is None:  # its change was undone, or another file's change broke it
            return self.result.complete
        was_left_out = file.status == FileStatus.FILE_STATUS_SKIPPED or file.newly_marked_generated
        return not was_left_out and not any(path in gap.paths or not gap.paths for gap in self.result.gaps)

    def _lingers(self, entry: Entry) -> bool:
        """It was silenced, or it lives on in another finding: its line was reworded, or it is now a repeat."""
        if any(ignore.file == entry.path and entry.rule in ignore.rules for ignore in self.result.added_ignores):
            return True
        alike = [finding for finding in self.result.findings if finding.rule == entry.rule]
        return any(entry.path in finding.also_in for finding in alike) or any(
            finding.also_at or finding.title[:_TITLE_CHARACTERS] == entry.title
            for finding in alike
            if finding.file == entry.path
        )
