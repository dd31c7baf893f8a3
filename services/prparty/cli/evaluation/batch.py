"""Evaluates several commits at once, and keeps each finished one for the next run."""

import asyncio
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256

from prparty.cli.evaluation.workers import Worker, workers
from prparty.cli.status import describe_failure
from prparty.context.sources.revisions import Commit
from prparty.domain.council import NOTICE
from prparty.domain.secrets import mask
from prparty.gateway.models.file_memory import FileMemory
from prparty.llm.prompts import prompt_version
from prparty.llm.settings import main_model
from prparty.llm.usage import add_usage
from prparty.runtime.errors import Busy, PermissionDenied, PrPartyError, Unauthenticated, Unavailable
from prparty.runtime.settings import Settings, load
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation
from prparty.v1.request_pb2 import EvaluateRequest
from prparty.v1.stage_pb2 import Stage
from prparty.v1.usage_pb2 import Usage

_MERGE = "a merge, whose commits are scored on their own"

log = logging.getLogger(__name__)


class Batch:
    def __init__(
        self,
        title: str,
        commits: list[Commit],
        template: EvaluateRequest,
        server: str | None,
        *,
        score_merges: bool,
        fresh: bool,
    ) -> None:
        self._title, self._commits, self._template, self._server = title, commits, template, server
        self._model = None if server else main_model()
        self._memory = FileMemory(load(Settings).home_path / "evaluations")
        self._usage = Usage()
        self._done = {} if fresh else asyncio.run(self._recall())
        merges = [] if score_merges else [commit for commit in commits if len(commit.parents) > 1]
        self._resumed = len(self._done.keys() - {commit.id for commit in merges})
        self._done |= {commit.id: _bare(commit, unscored_reason=_MERGE) for commit in merges}
        self._pending = [commit for commit in commits if commit.id not in self._done]

    def estimate(self) -> str:
        from prparty.cli.evaluation.estimate import estimate

        return estimate([self._request(commit) for commit in self._pending], self._model)

    def run(self) -> RangeEvaluation:
        if self._pending:
            if self._model or self._server:
                print(self.estimate(), file=sys.stderr)
            asyncio.run(self._evaluate_pending())
        evaluations = [self._done[commit.id] for commit in self._commits]
        return RangeEvaluation(
            title=self._title,
            complete=all(evaluation.complete for evaluation in evaluations),
            evaluations=evaluations,
            resumed=self._resumed,
            usage=self._usage,
            notice=NOTICE,
        )

    async def _evaluate_pending(self) -> None:
        queue = iter(self._pending)

        async def work(worker: Worker, advance: Callable[[], None]) -> None:
            for commit in queue:
                self._done[commit.id] = await self._evaluate(worker, commit)
                advance()

        with (
            workers(self._server, self._model, len(self._pending)) as team,
            _progress(len(self._commits), len(self._done)) as advance,
        ):
            await asyncio.gather(*(work(worker, advance) for worker in team))

    async def _evaluate(self, worker: Worker, commit: Commit) -> Evaluation:
        try:
            result = await worker(self._request(commit))
        except (Busy, PermissionDenied, Unauthenticated, Unavailable):
            raise  # the gateway is at fault, so no other commit would fare better
        except PrPartyError as error:
            return _bare(commit, failure=str(error))
        except Exception as error:
            log.exception("evaluating %s failed", commit.id)
            return _bare(commit, failure=describe_failure(error))
        add_usage(self._usage, result.usage)
        if not result.description.head:
            result.description.CopyFrom(_bare(commit).description)
        if not result.retry_may_help and (result.complete or result.metrics):
            with suppress(OSError):  # a full disk costs only the resume
                await self._memory.remember(self._key(commit), result.SerializeToString())
        return result

    async def _recall(self) -> dict[str, Evaluation]:
        found = {}
        for commit in self._commits:
            with suppress(OSError):
                if kept := await self._memory.recall(self._key(commit)):
                    found[commit.id] = Evaluation.FromString(kept)
        return found

    def _key(self, commit: Commit) -> str:
        """A commit's id fixes its content and the configuration in its parent; the rest says who scores it."""
        model = self._model
        judge = model and (model.model_provider, model.model_url, model.model, model.model_effort)
        depth = self._template.depth if model or self._server else None
        return sha256(repr((commit.id, prompt_version(), self._server, judge, depth)).encode()).hexdigest()

    def _request(self, commit: Commit) -> EvaluateRequest:
        request = EvaluateRequest()
        request.CopyFrom(self._template)
        request.local.commit = commit.id
        return request


def _bare(commit: Commit, *, unscored_reason: str = "", failure: str = "") -> Evaluation:
    result = Evaluation(
        complete=not failure,
        retry_may_help=bool(failure),
        description=commit.describe(),
        unscored_reason=unscored_reason,
        usage=Usage(),
        notice=NOTICE,
    )
    description = result.description
    description.title, description.message = mask(description.title), mask(description.message)
    if failure:
        result.gaps.add(stage=Stage.STAGE_CONTEXT, reason=mask(failure))
    return result


@contextmanager
def _progress(total: int, done: int) -> Iterator[Callable[[], None]]:
    """A bar on stderr, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("Scoring commits", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    # It has no thread of its own, since worker processes may be forked while it shows.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda: bar.update(task, advance=1, refresh=True)
