"""Reviews that a forge asks for: a delivery is checked, stored as a job, acknowledged, and then worked off."""

from fastapi import APIRouter

from prparty.forges.webhooks.queue import JobQueue
from prparty.forges.webhooks.routes import router
from prparty.forges.webhooks.settings import WebhookSettings, listening_forges
from prparty.forges.webhooks.worker import Worker
from prparty.gateway.lifecycle.manager import RunManager
from prparty.gateway.store.database import Database
from prparty.runtime.settings import load


def webhooks(manager: RunManager, database: Database) -> tuple[APIRouter, JobQueue]:
    forges, settings = listening_forges(), load(WebhookSettings)
    queue = JobQueue(database.url, manager.lease, settings.webhook_jobs, Worker(manager, forges, settings).work)
    return router(forges, queue), queue
