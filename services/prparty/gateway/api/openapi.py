"""The OpenAPI document. Agent platforms import its operations as tools, and choose one by its description."""

from prparty import __version__
from prparty.gateway.api.resources import RESOURCES, Resource
from prparty.gateway.api.schemas import Schema, Schemas
from prparty.v1.gateway_pb2 import ListResponse, Run

_PURPOSES = {
    "review": (
        "Review a code change",
        "Finds faults in a code change and gives a verdict: approved, changes_required, blocked or incomplete. Each "
        "finding has a file, lines, a severity, an explanation and a fix.",
    ),
    "evaluation": (
        "Score a code change",
        "Scores a code change for quality, complexity, test coverage, impact, time and technical debt, with an "
        "overall score from 0 to 10. Hours are estimates from the diff.",
    ),
}
_SOURCES = (
    "Give one source: `patch.diff`, a unified diff, or `repository`, a clone URL with base and head revisions. "
    "Waits for the result. With `Accept: text/event-stream` it streams the events instead, and with "
    "`Prefer: respond-async` it answers 202 once the work has started."
)
_ERROR: Schema = {
    "type": "object",
    "properties": {
        "error": {
            "type": "object",
            "properties": {
                "code": {"type": "string", "description": "A gRPC status code in lower case, such as not_found."},
                "message": {"type": "string", "description": "The cause, in one line."},
            },
        }
    },
}
_EVENTS: Schema = {"text/event-stream": {"schema": {"type": "string"}}}


def openapi_document(server_url: str, authenticated: bool) -> Schema:
    schemas = Schemas()
    paths = {path: item for resource in RESOURCES for path, item in _paths(resource, schemas).items()}
    return {
        "openapi": "3.0.3",
        "info": {"title": "PR Party", "version": __version__, "description": "Reviews and scores code changes."},
        "servers": [{"url": server_url}],
        "security": [{"bearer": []}] if authenticated else [],
        "paths": paths,
        "components": {
            "schemas": schemas.by_name | {"Error": _ERROR},
            "securitySchemes": {"bearer": {"type": "http", "scheme": "bearer"}},
        },
    }


def _paths(resource: Resource, schemas: Schemas) -> Schema:
    noun, (summary, purpose) = resource.noun, _PURPOSES[resource.noun]
    result = _json(schemas.reference(resource.result.DESCRIPTOR))
    run = _json(schemas.reference(Run.DESCRIPTOR))
    running = {"202": {"description": f"The {noun} is still running.", "content": run}}
    run_id = _parameter("id", "path", "string", f"The {noun}'s id.")

    create = _operation(f"create_{noun}", summary, f"{purpose} {_SOURCES}", [], result | _EVENTS, running)
    create["requestBody"] = {"required": True, "content": _json(schemas.reference(resource.request.DESCRIPTOR))}
    page = _operation(
        f"list_{noun}s",
        f"List {noun}s",
        f"Lists your team's {noun}s in brief, newest first.",
        [
            _parameter("page_size", "query", "integer", "20 if unset, and at most 100."),
            _parameter("page_token", "query", "string", "The previous page's next_page_token."),
        ],
        _json(schemas.reference(ListResponse.DESCRIPTOR)),
    )
    get = _operation(f"get_{noun}", f"Get one {noun}", f"Returns a stored {noun} by its id.", [run_id], result, running)
    events = _operation(
        f"stream_{noun}_events",
        f"Stream one {noun}'s events",
        f"Sends server-sent events up to {noun}_complete. Each event's id is its sequence number.",
        [
            run_id,
            _parameter("after", "query", "integer", "The last sequence number seen; Last-Event-ID also gives it."),
        ],
        _EVENTS,
    )
    cancel = _operation(
        f"cancel_{noun}", f"Cancel one {noun}", f"Ends a running {noun} with an incomplete result.", [run_id], run
    )
    return {
        resource.path: {"post": create, "get": page},
        resource.path + "/{id}": {"get": get},
        resource.path + "/{id}/events": {"get": events},
        resource.path + "/{id}/cancel": {"post": cancel},
    }


def _operation(
    name: str, summary: str, description: str, parameters: list[Schema], content: Schema, other: Schema | None = None
) -> Schema:
    error = {
        "description": "400 bad input, 401 no valid token, 403 not allowed, 404 unknown id, 413 too large, 429 busy "
        "(see Retry-After), 503 unavailable.",
        "content": _json({"$ref": "#/components/schemas/Error"}),
    }
    return {
        "operationId": name,
        "summary": summary,
        "description": description,
        "parameters": parameters,
        "responses": {"200": {"description": "Success.", "content": content}, **(other or {}), "default": error},
    }


def _parameter(name: str, place: str, kind: str, description: str) -> Schema:
    return {
        "name": name,
        "in": place,
        "required": place == "path",
        "schema": {"type": kind},
        "description": description,
    }


def _json(schema: Schema) -> Schema:
    return {"application/json": {"schema": schema}}
