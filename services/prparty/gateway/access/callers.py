"""A caller, and the sources that it may have reviewed."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from prparty.context.remote_url import canonical
from prparty.runtime.errors import BadInput, PermissionDenied
from prparty.v1.request_pb2 import EvaluateRequest, ReviewRequest

DEFAULT_TEAM = "default"
TEAM_NAME = re.compile(r"[^\x00-\x1f\ud800-\udfff]{1,200}")


@dataclass(frozen=True)
class Caller:
    team: str
    repositories: tuple[str, ...] = ()  # patterns such as "github.com/acme/*"

    def check_source(self, request: ReviewRequest | EvaluateRequest) -> None:
        match request.WhichOneof("source"):
            case None:
                raise BadInput("the request needs a source: patch, repository or change")
            case "local":
                raise PermissionDenied("a server reads no local path: send a patch, a change or a repository's URL")
            case "repository":
                name = canonical(request.repository.url)
                if not any(fnmatchcase(name.lower(), pattern.lower()) for pattern in self.repositories):
                    raise PermissionDenied(f"{name} is not granted to team {self.team} (PRPARTY_REPOSITORY_GRANTS)")
