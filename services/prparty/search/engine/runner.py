"""Runs every rule on a change. A rule that fails leaves a gap, and the rest carry on."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from itertools import filterfalse
from typing import cast

from prparty.domain.changes import Span
from prparty.runtime.deadlines import checkpoint
from prparty.runtime.errors import PrPartyError
from prparty.search.engine.candidates import candidate
from prparty.search.engine.inherited import Sighting, Trace, compare_sides, not_moved
from prparty.search.engine.registry import built_in_rules
from prparty.search.engine.rule import AllFiles, EachFile, EachSide, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange, ScriptChange, WholeChange
from prparty.syntax.languages import is_test_case, is_test_path
from prparty.v1.change_pb2 import Change, RepositoryConfig
from prparty.v1.finding_pb2 import Finding
from prparty.v1.stage_pb2 import Gap, Stage

log = logging.getLogger(__name__)

# Checking a replacement parses the file again, and validation folds later repeats into these anyway.
_REPLACEMENTS_PER_FILE = 3
# So few trees can all be kept, which lets the checks that wait for an outside tool start first.
_FILES_READ_AHEAD = 16


def rules_for(config: RepositoryConfig) -> list[Rule]:
    rules = list(built_in_rules())
    if config.custom_rules:
        from prparty.search.engine.custom import custom_rule

        rules[:0] = map(custom_rule, config.custom_rules)  # of two equal findings, the first is kept
    return [rule for rule in rules if rule.id not in config.disabled_rules]


def run_rules(source: Change, paths: list[str], rules: list[Rule]) -> tuple[list[Finding], list[Gap]]:
    search = _Search(WholeChange(source), set(paths), rules)
    candidates = search.run()
    gaps = [Gap(stage=Stage.STAGE_RULES, reason=why, paths=sorted(where)) for why, where in search.failures.items()]
    return candidates, sorted(gaps, key=lambda gap: gap.reason)


class _Tally:
    """What one rule has found so far."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.files: list[FileChange] = []  # those that an AllFiles check will be given
        self.candidates: list[Finding] = []
        # The faults that an EachSide check saw come and go, and the files whose old side it has seen.
        self.gained: list[tuple[Trace, Finding]] = []
        self.lost: list[Trace] = []
        self.compared: set[FileChange] = set()


class _Search:
    """Goes file by file, so that a large change need not keep every tree."""

    def __init__(self, change: WholeChange, paths: set[str], rules: list[Rule]) -> None:
        self.change, self.paths = change, paths
        self.tallies = [_Tally(rule) for rule in rules]
        self.failures: defaultdict[str, set[str]] = defaultdict(set)
        self._by_sort: dict[tuple[type, str, bool, bool, bool], list[_Tally]] = {}

    def run(self) -> list[Finding]:
        searched = [file for file in self.change.files.values() if file.path in self.paths]
        whole = {tally: tally.rule.check for tally in self.tallies if isinstance(tally.rule.check, AllFiles)}
        is_small = len(searched) <= _FILES_READ_AHEAD
        early = [
            tally
            for tally, check in whole.items()
            if check.waits and (is_small or not (check.digest or tally.rule.triggers))
        ]
        beside = ThreadPoolExecutor(1)

        def start(tally: _Tally) -> Future[list[Hit]] | None:
            return beside.submit(copy_context().run, lambda: self._run_once(tally)) if tally.files else None

        try:
            for file in self.change.one_by_one(searched):
                for tally in filter(early.__contains__, self._applying(file)):
                    self._examine(tally, file)
            started = {tally: start(tally) for tally in early}
            for view in self.change.one_by_one(view for file in searched for view in file.views):
                for tally in filterfalse(started.__contains__, self._applying(view)):
                    self._examine(tally, view)
            started |= {t: start(t) for t, check in whole.items() if check.waits and t not in started}
            self._find_moves()
            for tally in sorted(whole, key=started.__contains__):
                if tally.files:
                    with self._guard(tally.rule, tally.files):
                        future = started.get(tally)
                        hits = future.result() if future else self._run_once(tally)
                        tally.candidates = self._candidates(tally.rule, sorted(hits, key=_place))
        finally:
            beside.shutdown(cancel_futures=True)
            self.change.close()
        return [found for tally in self.tallies for found in sorted(tally.candidates, key=lambda found: found.file)]

    def _applying(self, file: FileChange) -> list[_Tally]:
        sort = type(file), file.language, is_test_path(file.path), is_test_case(file.path), file.source.hunks_only
        if sort not in self._by_sort:
            self._by_sort[sort] = [tally for tally in self.tallies if _applies(tally.rule, file)]
        return self._by_sort[sort]

    def _run_once(self, tally: _Tally) -> list[Hit]:
        return list(cast("AllFiles", tally.rule.check).run(self.change, tally.files))

    def _examine(self, tally: _Tally, file: FileChange) -> None:
        rule, check = tally.rule, tally.rule.check
        checkpoint()
        with self._guard(rule, [file]):
            if isinstance(check, EachSide):
                # Once the rule has a hit, any file may be where it came from, and now its trees are at hand.
                if (after := _look(rule, file.after)) or (tally.gained and file.removed):
                    self._compare(tally, file, after)
            elif _triggered(rule, file):
                if isinstance(check, EachFile):
                    hits = [hit._replace(path=hit.path or file.path) for hit in check.run(file)]
                    tally.candidates += self._candidates(rule, sorted(hits, key=_place))
                else:
                    if check.digest:
                        file.digest(check.digest)
                    tally.files.append(file)

    def _compare(self, tally: _Tally, file: FileChange, after: list[Sighting]) -> None:
        tally.compared.add(file)
        gained, lost = compare_sides(after, [] if file.is_new else _look(tally.rule, file.before))
        gained.sort(key=lambda sighting: sighting.hit.span)
        candidates = self._candidates(tally.rule, [hit._replace(path=file.path) for _, hit in gained])
        tally.gained += zip((sighting.trace for sighting in gained), candidates, strict=True)
        tally.lost += lost

    def _find_moves(self) -> None:
        """A fault that one file gained is no news if another file lost it."""
        donors = [view for file in self.change.files.values() if file.removed for view in file.views]
        for file in self.change.one_by_one(donors):
            for tally in self._applying(file):
                if tally.gained and file not in tally.compared and _may_have_had_trigger(tally.rule, file):
                    with self._guard(tally.rule, [file]):
                        if before := _look(tally.rule, file.before):
                            # A file that was searched and not compared has no fault on its new side.
                            after = [] if file.path in self.paths else _look(tally.rule, file.after)
                            tally.lost += compare_sides(after, before)[1]
        for tally in self.tallies:
            tally.candidates += not_moved(tally.gained, tally.lost)

    def _candidates(self, rule: Rule, hits: list[Hit]) -> list[Finding]:
        seen: Counter[str] = Counter()
        found = []
        for hit in hits:
            seen[hit.path] += 1
            found.append(candidate(rule, hit, self.change, with_replacement=seen[hit.path] <= _REPLACEMENTS_PER_FILE))
        return found

    @contextmanager
    def _guard(self, rule: Rule, files: list[FileChange]) -> Iterator[None]:
        try:
            yield
        except (asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in ast-grep is no Exception
            log.exception("rule %s failed", rule.id)
            self.failures[f"rule {rule.id} failed: {_cause(error)}"].update(file.path for file in files)


def _place(hit: Hit) -> tuple[str, Span]:
    return hit.path, hit.span


def _look(rule: Rule, code: Code) -> list[Sighting]:
    is_other_language = rule.languages is not None and code.language not in rule.languages  # before a rename
    if is_other_language or not code.document.text or (rule.triggers and not _holds_trigger(rule, code)):
        return []
    only_certain = rule.in_test_folders and code.document.is_test
    hits = cast("EachSide", rule.check).run(code)
    return [Sighting(code, hit) for hit in hits if not (only_certain and hit.severity)]


def _cause(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "the code is nested too deeply"
    # Any other exception's text may quote the code.
    return str(error) if isinstance(error, PrPartyError) else type(error).__name__


def _applies(rule: Rule, file: FileChange) -> bool:
    return (
        (rule.languages is None or file.language in rule.languages)
        and _covers_path(rule, file.path)
        and not (rule.whole_files and file.source.hunks_only)
        and (not isinstance(file, ScriptChange) or _reads_scripts(rule))
    )


def _covers_path(rule: Rule, path: str) -> bool:
    if rule.in_test_folders:
        return not is_test_case(path)
    return rule.files == "all" or is_test_path(path) == (rule.files == "tests")


def _reads_scripts(rule: Rule) -> bool:
    """Not a rule that has read the component as a whole, nor one that would miss its template."""
    has_read_it = rule.languages is None or "component" in rule.languages
    return not has_read_it and not isinstance(rule.check, AllFiles) and (rule.in_components or not rule.whole_files)


def _holds_trigger(rule: Rule, code: Code) -> bool:
    return any(map(code.text.__contains__, rule.triggers))


def _triggered(rule: Rule, file: FileChange) -> bool:
    if not rule.triggers or _holds_trigger(rule, file.after):
        return True
    return _may_have_had_trigger(rule, file) and _holds_trigger(rule, file.before)


def _may_have_had_trigger(rule: Rule, file: FileChange) -> bool:
    """The old side's view takes a parse, so its whole text is asked first."""
    return not rule.triggers or any(map(file.source.before.__contains__, rule.triggers))
