"""Decides where the rules run, so that neither odd text nor a team's own rule can hold up or end the process."""

import asyncio
import json
from contextlib import suppress

from prparty.domain.changes import is_large
from prparty.runtime.deadlines import deadline_in, time_left
from prparty.runtime.errors import PrPartyError
from prparty.runtime.workers import run_apart, run_job
from prparty.search.engine.runner import rules_for, run_rules
from prparty.v1.change_pb2 import ChangedFile, CustomRule, RepositoryConfig
from prparty.v1.search_pb2 import RunRulesRequest, RunRulesResponse
from prparty.v1.stage_pb2 import Gap, Stage

# A regular expression can take time to the square of a line's length, and can't be interrupted.
_LONG_LINE = 5_000
_SHORT_MATCHER = 1_000
# Of the call's time. The rest is left to deliver what the other rules found.
_SHARE_FOR_COSTLY_RULES = 0.8


async def search_by_rules(request: RunRulesRequest) -> RunRulesResponse:
    paths = set(request.paths)
    files = [file for file in request.change.files if file.path in paths]
    if any(map(_has_long_line, files)):
        usual = run_apart(_run_usual, request)
    else:
        usual = run_job(_run_usual, request, large=is_large(request.change, paths))
    if not _costly_rules(request.change.config):
        return await usual
    more, response = await asyncio.gather(usual, _try_costly(request))
    response.MergeFrom(more)
    return response


async def _try_costly(request: RunRulesRequest) -> RunRulesResponse:
    left = time_left()
    try:
        with deadline_in(left and left * _SHARE_FOR_COSTLY_RULES):
            async with asyncio.timeout(time_left()):
                return await run_apart(_run_costly, request)
    except (TimeoutError, PrPartyError) as error:
        outcome = "took too long" if isinstance(error, TimeoutError) else "crashed"
        names = ", ".join(rule.id for rule in _costly_rules(request.change.config)[:10])
        reason = f"a custom rule in .prparty.toml {outcome}; simplify it (one of: {names})"
        return RunRulesResponse(gaps=[Gap(stage=Stage.STAGE_RULES, reason=reason, paths=request.paths)])


def _run_usual(request: RunRulesRequest) -> RunRulesResponse:
    costly = {rule.id for rule in _costly_rules(request.change.config)}
    rules = [rule for rule in rules_for(request.change.config) if rule.id not in costly]
    candidates, gaps = run_rules(request.change, list(request.paths), rules)
    return RunRulesResponse(candidates=candidates, gaps=gaps)


def _run_costly(request: RunRulesRequest) -> RunRulesResponse:
    from prparty.search.engine.custom import custom_rule

    rules = list(map(custom_rule, _costly_rules(request.change.config)))
    candidates, gaps = run_rules(request.change, list(request.paths), rules)
    return RunRulesResponse(candidates=candidates, gaps=gaps)


def _costly_rules(config: RepositoryConfig) -> list[CustomRule]:
    """Relations such as `inside` and `has` multiply each other's time, and `utils` can call each other for ever."""
    return [rule for rule in config.custom_rules if rule.id not in config.disabled_rules and not _is_plain(rule)]


def _is_plain(rule: CustomRule) -> bool:
    with suppress(ValueError, RecursionError):
        match json.loads(rule.matcher_json) if len(rule.matcher_json) <= _SHORT_MATCHER else None:
            case {"rule": {"pattern": str(), **conditions}, **helpers}:
                return not (conditions or helpers)
    return False


def _has_long_line(file: ChangedFile) -> bool:
    return any(max(map(len, text.split("\n"))) > _LONG_LINE for text in (file.before, file.after))
