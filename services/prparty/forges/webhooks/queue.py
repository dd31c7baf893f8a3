"""Durable jobs, kept by DBOS in the gateway's database: one at a time for each pull request, across all gateways.

On its own, DBOS resumes a job only when a process with the same executor id starts again. Here that id is the
gateway's lease, and any gateway hands the jobs of a lease that has run out back to the queue.
"""

import asyncio
import contextvars
import logging
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID
from sqlalchemy import URL

from prparty.forges.webhooks.deliveries import Job
from prparty.gateway.store.leases import Lease
from prparty.runtime.errors import Unavailable

log = logging.getLogger(__name__)

Waiting = Callable[[], Awaitable[set[str]]]  # the ids of the jobs that wait behind one
Work = Callable[[Job, Waiting], Coroutine[Any, Any, float | None]]  # gives the seconds until another attempt, if any

_QUEUE = "pull-requests"
_STORE_SECONDS = 8  # GitHub waits ten for its answer
_POLL_SECONDS = 0.5
_HANDOVER_SECONDS = 3.0
_MOST_RECOVERIES = 5  # a job that kills its gateway must not kill them all for ever
_KEPT = timedelta(days=1)
_SWEEP_SECONDS = 600


class JobQueue:
    def __init__(self, database: URL, lease: Lease, at_once: int, work: Work) -> None:
        self._database, self._lease, self._at_once, self._work = database, lease, at_once, work
        self._attempts: set[asyncio.Task[float | None]] = set()
        self._is_stopping = False

    async def start(self) -> None:
        self._loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._launch)
        self._upkeep = asyncio.create_task(self._keep_up())

    async def fail_readiness(self) -> None:
        """Deliveries are still taken while the load balancers catch up."""

    async def stop(self, grace: float) -> None:
        """Jobs under way go back to the queue, for another gateway or the next start."""
        self._is_stopping = True
        for task in (self._upkeep, *self._attempts):
            task.cancel()
        await asyncio.to_thread(DBOS.destroy, workflow_completion_timeout_sec=_STORE_SECONDS)

    async def add(self, job: Job) -> None:
        """Returns once the job is committed."""
        try:
            async with asyncio.timeout(_STORE_SECONDS):
                await asyncio.to_thread(self._enqueue, job, job.pull_key + uuid.uuid4().hex)
        except Exception as error:
            log.error("delivery not stored", extra={"why": type(error).__name__})
            raise Unavailable("the delivery could not be stored; send it again") from None

    def _launch(self) -> None:
        logging.getLogger("dbos").addHandler(logging.NullHandler())  # or it would log in a format of its own
        DBOS(
            config={
                "name": "prparty",
                "system_database_url": self._database.render_as_string(hide_password=False),
                "sys_db_pool_size": 5,
                "executor_id": self._lease.gateway_id,
                "application_version": "1",  # fixed, so that a new release takes over the old one's jobs
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )

        @DBOS.step(name="attempt")
        def attempt(fields: dict[str, Any]) -> float | None:
            # An empty context, so that DBOS does not take the review's own calls for parts of this step.
            running = contextvars.Context().run(
                asyncio.run_coroutine_threadsafe, self._attempt(Job(**fields)), self._loop
            )
            return running.result()

        @DBOS.workflow(name="review", max_recovery_attempts=_MOST_RECOVERIES)
        def review(fields: dict[str, Any]) -> None:
            if (delay := attempt(fields)) is not None:
                job = Job(**fields)
                self._enqueue(replace(job, attempt=job.attempt + 1), f"{DBOS.workflow_id}+", delay)

        self._review = review
        DBOS.launch()
        DBOS.register_queue(
            _QUEUE, worker_concurrency=self._at_once, partition_concurrency=1, polling_interval_sec=_POLL_SECONDS
        )

    def _enqueue(self, job: Job, job_id: str, delay: float | None = None) -> None:
        with SetWorkflowID(job_id), SetEnqueueOptions(queue_partition_key=job.pull_key, delay_seconds=delay):
            DBOS.enqueue_workflow(_QUEUE, self._review, asdict(job))

    async def _attempt(self, job: Job) -> float | None:
        async def waiting() -> set[str]:
            return {each.workflow_id for each in await _jobs(status="ENQUEUED", workflow_id_prefix=job.pull_key)}

        if self._is_stopping:
            return _HANDOVER_SECONDS
        task = asyncio.create_task(self._work(job, waiting))
        self._attempts.add(task)
        await asyncio.wait([task])
        self._attempts.remove(task)
        return _HANDOVER_SECONDS if task.cancelled() else task.result()

    async def _keep_up(self) -> None:
        suspects: set[str] = set()
        sweep_at = 0.0
        while True:
            try:
                busy = {job.executor_id for job in await _jobs(status="PENDING") if job.executor_id}
                silent = busy - await self._lease.alive() - {self._lease.gateway_id}
                # Silent twice: after an outage of the database, a living gateway needs a moment to renew its lease.
                if dead := silent & suspects:
                    await asyncio.to_thread(DBOS.recover_workflows, list(dead))
                    log.warning("took back a dead gateway's jobs")
                suspects = silent
                if time.monotonic() > sweep_at:
                    await _delete_old_jobs()
                    sweep_at = time.monotonic() + _SWEEP_SECONDS
            except Exception as error:
                suspects = set()
                log.error("job upkeep failed", extra={"why": type(error).__name__})
            await asyncio.sleep(min(3.0, self._lease.seconds / 2))


async def _jobs(**filters: Any) -> list[Any]:
    return await asyncio.to_thread(DBOS.list_workflows, load_input=False, load_output=False, **filters)


async def _delete_old_jobs() -> None:
    ended = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
    while old := await _jobs(status=ended, end_time=(datetime.now(UTC) - _KEPT).isoformat(), limit=500):
        await asyncio.to_thread(DBOS.delete_workflows, [job.workflow_id for job in old])
