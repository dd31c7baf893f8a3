"""POST /webhooks/{github,gitlab,gitea}."""

from collections.abc import Awaitable, Callable, Mapping

from fastapi import APIRouter, Request, Response

from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings, Kind
from prparty.forges.webhooks.deliveries import job_for
from prparty.forges.webhooks.queue import JobQueue
from prparty.forges.webhooks.signatures import is_genuine
from prparty.gateway.api.responses import json_response
from prparty.gateway.api.uploads import Uploads
from prparty.runtime.errors import PermissionDenied, Unauthenticated
from prparty.runtime.telemetry.requests import served

_LARGEST_DELIVERY = 25 * 2**20  # GitHub sends none that is larger


def router(forges: Mapping[Kind, ForgeSettings], queue: JobQueue) -> APIRouter:
    routes = APIRouter()
    for kind, settings in forges.items():
        routes.add_route(f"/webhooks/{kind}", _receiver(kind, settings, queue), ["POST"])
    return routes


def _receiver(kind: Kind, settings: ForgeSettings, queue: JobQueue) -> Callable[[Request], Awaitable[Response]]:
    uploads = Uploads(_LARGEST_DELIVERY)

    async def receive(request: Request) -> Response:
        with served(f"POST /webhooks/{kind}", request.headers):
            body = await uploads.read(request)
            if not is_genuine(kind, settings.webhook_secret, request.headers, body):
                raise Unauthenticated(f"the delivery does not match {kind.variable('WEBHOOK_SECRET')}")
            if not (job := job_for(kind, request.headers, body)):
                return json_response({"queued": False})
            link = Link(kind, settings.url, job.repository, job.number)
            if not settings.allows(link.repository):
                raise PermissionDenied(f"{link.repository} is not among {kind.variable('REPOSITORIES')}")
            await queue.add(job)
            return json_response({"queued": True}, 202)

    return receive
