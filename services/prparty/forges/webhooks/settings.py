"""The operator's settings for webhooks. A mistake in them stops the gateway as it starts."""

from dataclasses import dataclass, replace

from prparty.context.clones.settings import CloneSettings
from prparty.forges.hosts.github_app import app_jwt
from prparty.forges.settings import ForgeSettings, Kind, forge_settings
from prparty.gateway.access.callers import TEAM_NAME
from prparty.runtime.errors import BadInput
from prparty.runtime.settings import load

_SHORTEST_SECRET = 16


@dataclass(frozen=True)
class WebhookSettings:
    webhook_team: str = "pull-requests"  # who may read these reviews through the API
    webhook_jobs: int = 4  # at once, in each gateway
    webhook_council: bool = False
    webhook_plain: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.webhook_jobs <= 64:
            raise BadInput("PRPARTY_WEBHOOK_JOBS must be from 1 to 64")
        if not TEAM_NAME.fullmatch(self.webhook_team):
            raise BadInput("PRPARTY_WEBHOOK_TEAM must be a team's name, with no space or comma")


def listening_forges() -> dict[Kind, ForgeSettings]:
    """Those that have a webhook secret."""
    load(CloneSettings)
    forges = {kind: settings for kind in Kind if (settings := forge_settings(kind)).webhook_secret}
    for kind, given in forges.items():
        settings = forges[kind] = replace(given, webhook_secret=given.webhook_secret.strip())
        secret = kind.variable("WEBHOOK_SECRET")
        if len(settings.webhook_secret) < _SHORTEST_SECRET:
            raise BadInput(f"{secret} must have at least {_SHORTEST_SECRET} characters")
        if not settings.url or not settings.has_credentials:
            raise BadInput(f"{secret} is set, so {kind.variable('TOKEN' if settings.url else 'URL')} is needed too")
        if settings.app_id:
            app_jwt(settings)
    return forges
