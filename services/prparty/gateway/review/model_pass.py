"""The search by a model. Each pack goes through search, grounding and validation at its own pace."""

import asyncio
from collections.abc import Awaitable, Iterable

from prparty.domain.changes import readable_files
from prparty.domain.findings import is_serious_security
from prparty.domain.party import PARTY
from prparty.gateway.gather import packs_of
from prparty.gateway.run import Run
from prparty.llm.failures import TOO_LARGE
from prparty.llm.pack_parts import smaller_packs
from prparty.llm.pack_text import changed_paths
from prparty.v1.change_pb2 import Change
from prparty.v1.finding_pb2 import Character, DroppedCandidate, Finding
from prparty.v1.pack_pb2 import ExcerptRole, Pack
from prparty.v1.search_pb2 import SearchPackRequest, SearchPackResponse
from prparty.v1.stage_pb2 import Depth, Stage
from prparty.v1.validation_pb2 import GroundRequest, MergeRequest, VerifyRequest, VerifyResponse

_MOST_SPLITS = 6  # by then a pack is a few lines, and a model that still overflows always will
_NEARBY_LINES = 30
_CLAIMS_PER_CALL = 12  # so that the reply fits the deadline


def focuses(depth: Depth.ValueType) -> list[Character.ValueType]:
    """One search of a pack for each."""
    return [Character.CHARACTER_UNSPECIFIED, *(member.id for member in PARTY if depth == Depth.DEPTH_DEEP)]


class ModelPass:
    def __init__(self, run: Run, change: Change, by_rules: Awaitable[list[Finding]]) -> None:
        """Searching starts at once. Only the check for repeats waits for the rules."""
        self._run, self._change, self._by_rules = run, change, by_rules
        self._generated = {file.path for file in change.files if file.newly_marked_generated}
        self._checks: dict[tuple[int, str], asyncio.Task[list[Finding]]] = {}
        self.dropped: list[DroppedCandidate] = []

    async def search(self, depth: Depth.ValueType, tasks: asyncio.TaskGroup) -> None:
        """Ends with the last search. The validations that it started run on in `tasks`."""

        async def search_pack(number: int, pack: Pack) -> None:
            passes = await asyncio.gather(*(self._search(pack, focus) for focus in focuses(depth)))
            found: dict[str, tuple[Pack, list[Finding]]] = {}
            for part, candidates in (each for one_pass in passes for each in one_pass):
                found.setdefault(part.id, (part, []))[1].extend(candidates)
            for part, candidates in found.values():
                self._checks[number, part.id] = tasks.create_task(self._check(part, candidates))

        packs = await packs_of(self._run, self._change, self._run.models.for_stage(Stage.STAGE_SEARCH).pack_tokens)
        packed = {path for pack in packs for path in changed_paths(pack)}
        if left_out := [file.path for file in readable_files(self._change) if file.hunks and file.path not in packed]:
            self._run.add_gap(Stage.STAGE_SEARCH, "the context service put this in no pack", left_out)
        await asyncio.gather(*(search_pack(*each) for each in enumerate(packs)))

    async def findings(self) -> list[Finding]:
        """In an order that does not depend on which answer came first."""
        findings = [finding for key in sorted(self._checks) for finding in await self._checks[key]]
        if len(self._checks) < 2:
            return findings
        request = MergeRequest(findings=findings, accepted=await self._by_rules)
        merged = await self._run.attempt(Stage.STAGE_VALIDATION, self._run.services.validation.merge, request)
        self.dropped += merged.dropped if merged else []
        return list(merged.findings) if merged else findings

    async def _search(
        self, pack: Pack, focus: Character.ValueType, splits: int = 0
    ) -> list[tuple[Pack, list[Finding]]]:
        """The candidates, with the pack or the part of it in which they were found."""
        request, identity = SearchPackRequest(pack=pack, focus=focus), f"{pack.id} {focus}".encode()
        method = self._run.services.search.search_pack
        response = await self._run.ask_model(Stage.STAGE_SEARCH, method, request, SearchPackResponse, identity)
        if response.failure.cause == TOO_LARGE and splits < _MOST_SPLITS and (parts := smaller_packs(pack)):
            found = await asyncio.gather(*(self._search(part, focus, splits + 1) for part in parts))
            return [each for in_part in found for each in in_part]
        if response.failure.cause:
            self._run.add_gap(Stage.STAGE_SEARCH, response.failure.reason, changed_paths(pack))
        candidates = [
            each for each in response.candidates if each.file not in self._generated or is_serious_security(each)
        ]
        return [(pack, candidates)] if candidates else []

    async def _check(self, pack: Pack, candidates: list[Finding]) -> list[Finding]:
        code = [excerpt for excerpt in pack.excerpts if excerpt.role != ExcerptRole.EXCERPT_ROLE_GUIDELINE]
        request = GroundRequest(candidates=candidates, code=code, accepted=await self._by_rules)
        ground = self._run.services.validation.ground
        grounded = await self._run.attempt(Stage.STAGE_VALIDATION, ground, request, changed_paths(pack))
        if grounded is None:
            return []  # nothing shows that they quote real code
        self.dropped += grounded.dropped
        starts = range(0, len(grounded.findings), _CLAIMS_PER_CALL)
        return await self._verify_each((pack, grounded.findings[start : start + _CLAIMS_PER_CALL]) for start in starts)

    async def _verify_each(self, batches: Iterable[tuple[Pack, list[Finding]]]) -> list[Finding]:
        verified = await asyncio.gather(*(self._verify(*batch) for batch in batches))
        return [finding for batch in verified for finding in batch]

    async def _verify(self, pack: Pack, candidates: list[Finding]) -> list[Finding]:
        nearby = [each for each in await self._by_rules if any(_may_repeat(claim, each) for claim in candidates)]
        request = VerifyRequest(candidates=candidates, accepted=nearby)
        identity = pack.id.encode() + request.SerializeToString(deterministic=True)
        request.pack.CopyFrom(pack)
        method = self._run.services.validation.verify
        response = await self._run.ask_model(Stage.STAGE_VALIDATION, method, request, VerifyResponse, identity)
        if response.failure.cause == TOO_LARGE and (batches := _smaller_batches(pack, candidates)):
            return await self._verify_each(batches)
        self.dropped += response.dropped
        findings = list(response.findings) if response.findings or response.dropped else candidates
        if unjudged := [finding.file for finding in findings if not finding.validated]:
            self._run.add_gap(Stage.STAGE_VALIDATION, response.failure.reason, unjudged)
        return findings


def _may_repeat(claim: Finding, accepted: Finding) -> bool:
    """A worse view of a fault is never hidden behind a milder one."""
    is_near = claim.file == accepted.file and abs(claim.line_start - accepted.line_start) <= _NEARBY_LINES
    return is_near and claim.severity <= accepted.severity


def _smaller_batches(pack: Pack, candidates: list[Finding]) -> list[tuple[Pack, list[Finding]]]:
    """Fewer claims at a time; for a single one, the part of the pack that shows its line."""
    if len(candidates) > 1:
        return [(pack, candidates[: len(candidates) // 2]), (pack, candidates[len(candidates) // 2 :])]
    return [(part, candidates) for part in smaller_packs(pack) if _shows(part, candidates[0])][:1]


def _shows(pack: Pack, finding: Finding) -> bool:
    opening = finding.code_snippet.partition("\n")[0]
    return any(
        opening in passage.text and 0 <= finding.line_start - passage.first_line <= passage.text.count("\n")
        for excerpt in pack.excerpts
        if excerpt.path == finding.file
        for passage in excerpt.passages
    )
