"""Runs every rule on a change. A rule that fails leaves a gap, and the rest carry on."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import PrPartyError
from prparty.search.engine.candidates import candidate
from prparty.search.engine.inherited import Sighting, new_sightings
from prparty.search.engine.registry import built_in_rules
from prparty.search.engine.rule import AllFiles, EachFile, EachSide, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, WholeChange
from prparty.syntax.languages import is_test_path, language_of
from prparty.v1.change_pb2 import Change, RepositoryConfig
from prparty.v1.finding_pb2 import Finding
from prparty.v1.stage_pb2 import Gap, Stage

log = logging.getLogger(__name__)

# Checking a replacement parses the file again, and validation folds later repeats into these anyway.
_REPLACEMENTS_PER_FILE = 3


def rules_for(config: RepositoryConfig) -> list[Rule]:
    rules = list(built_in_rules())
    if config.custom_rules:
        from prparty.search.engine.custom import custom_rule

        rules += map(custom_rule, config.custom_rules)
    return [rule for rule in rules if rule.id not in config.disabled_rules]


def run_rules(source: Change, paths: list[str], rules: list[Rule]) -> tuple[list[Finding], list[Gap]]:
    search = _Search(WholeChange(source), set(paths))
    for rule in rules:
        search.run(rule)
    gaps = [Gap(stage=Stage.STAGE_RULES, reason=why, paths=sorted(where)) for why, where in search.failures.items()]
    return search.candidates, gaps


class _Search:
    def __init__(self, change: WholeChange, paths: set[str]) -> None:
        self.change, self.paths = change, paths
        self.candidates: list[Finding] = []
        self.failures: defaultdict[str, set[str]] = defaultdict(set)

    def run(self, rule: Rule) -> None:
        files = [file for file in self.change.files.values() if _applies(rule, file)]
        searched = [file for file in files if file.path in self.paths]
        if not searched:
            return
        with self._guard(rule, searched):
            match rule.check:
                case EachSide() as check:
                    hits = self._each_side(rule, check, searched, files)
                case EachFile() as check:
                    hits = self._each_file(rule, check, searched)
                case AllFiles() as check:
                    searched = [file for file in searched if _triggered(rule, file)]
                    hits = list(check.run(self.change, searched)) if searched else []
            seen: Counter[str] = Counter()
            for hit in sorted(hits, key=lambda hit: (hit.path, hit.span)):
                seen[hit.path] += 1
                with_replacement = seen[hit.path] <= _REPLACEMENTS_PER_FILE
                self.candidates.append(candidate(rule, hit, self.change, with_replacement=with_replacement))

    def _each_side(self, rule: Rule, check: EachSide, searched: list[FileChange], files: list[FileChange]) -> list[Hit]:
        def look(code: Code) -> list[Sighting]:
            checkpoint()
            is_worth_a_look = code.document.text and (not rule.triggers or _holds_trigger(rule, code))
            return [Sighting(code, hit) for hit in check.run(code)] if is_worth_a_look else []

        after = []
        for file in searched:
            with self._guard(rule, [file]):
                after += look(file.after)
        return [hit._replace(path=code.path) for code, hit in new_sightings(after, files, look)] if after else []

    def _each_file(self, rule: Rule, check: EachFile, searched: list[FileChange]) -> list[Hit]:
        hits = []
        for file in searched:
            checkpoint()
            with self._guard(rule, [file]):
                if _triggered(rule, file):
                    hits += [hit._replace(path=hit.path or file.path) for hit in check.run(file)]
        return hits

    @contextmanager
    def _guard(self, rule: Rule, files: list[FileChange]) -> Iterator[None]:
        try:
            yield
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in ast-grep is no Exception
            log.exception("rule %s failed", rule.id)
            self.failures[f"rule {rule.id} failed: {_cause(error)}"].update(file.path for file in files)


def _cause(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the code is nested too deeply"
    # Any other exception's text may quote the code.
    return str(error) if isinstance(error, PrPartyError) else type(error).__name__


def _applies(rule: Rule, file: FileChange) -> bool:
    return (
        (rule.languages is None or language_of(file.path) in rule.languages)
        and (rule.files == "all" or is_test_path(file.path) == (rule.files == "tests"))
        and not (rule.whole_files and file.source.hunks_only)
    )


def _holds_trigger(rule: Rule, code: Code) -> bool:
    text = code.text
    return any(trigger in text for trigger in rule.triggers)


def _triggered(rule: Rule, file: FileChange) -> bool:
    if not rule.triggers or _holds_trigger(rule, file.after):
        return True
    # The old side's view takes a parse, so its whole text is asked first.
    before = file.source.before
    return any(trigger in before for trigger in rule.triggers) and _holds_trigger(rule, file.before)
