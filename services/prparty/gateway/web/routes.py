"""Serves the page, its scripts and styles, and the demo changes. Reviews come from the HTTP API."""

from pathlib import Path
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from prparty.demos import NAMES, change_of, demo_named
from prparty.domain.council import AGENTS, METRICS, ROUNDS
from prparty.domain.words import word
from prparty.reports import wording
from prparty.reports.json_form import to_json
from prparty.reports.look import stylesheet, templates
from prparty.runtime.errors import NotFound
from prparty.scoring.damage import BLOCKING_DAMAGE, CHANGES_DAMAGE
from prparty.v1.evaluation_pb2 import Agent
from prparty.v1.finding_pb2 import Action
from prparty.v1.review_pb2 import Verdict

_HERE = Path(__file__).parent
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # so that an upgrade never leaves old scripts beside a new page
}


def router() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    html = templates(_HERE).get_template("page.html").render(demos=map(demo_named, NAMES), rules=_rules())
    assets = {file.name: file.read_bytes() for file in (_HERE / "static").iterdir() if file.suffix in _MEDIA_TYPES}
    assets["look.css"] = stylesheet().encode()
    changes: dict[str, dict[str, Any]] = {}

    @routes.get("/")
    @routes.get("/reviews/{run_id}")
    @routes.get("/evaluations/{run_id}")
    async def page() -> Response:
        return Response(html, media_type="text/html", headers=_HEADERS)

    @routes.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise NotFound("there is no such file")
        return Response(assets[name], media_type=_MEDIA_TYPES[Path(name).suffix], headers=_HEADERS)

    @routes.get("/demos/{name}")
    async def demo_change(name: str) -> Response:
        if name not in changes:
            changes[name] = to_json(await change_of(demo_named(name)))
        return JSONResponse(changes[name], headers=_HEADERS)

    return routes


def _rules() -> dict[str, Any]:
    """The words and thresholds that the scripts share with the other reports."""
    return {
        "actions": {word(Action, action): name for action, name in wording.ACTIONS.items()},
        "outcomes": {word(Verdict, verdict): text for verdict, text in wording.OUTCOMES.items()},
        "notAnApproval": wording.NOT_AN_APPROVAL,
        "alsoIncomplete": wording.ALSO_INCOMPLETE,
        "unvalidated": wording.UNVALIDATED,
        "metrics": [{"name": scale.name, "label": scale.label, "inHours": scale.in_hours} for scale in METRICS],
        "agents": {word(Agent, agent): name for agent, name in AGENTS.items()},
        "rounds": ROUNDS,
        "blockingDamage": BLOCKING_DAMAGE,
        "changesDamage": CHANGES_DAMAGE,
    }
