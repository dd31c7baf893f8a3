"""Each forge's address, and the credentials that belong to that address and to no other."""

import os
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fnmatch import fnmatchcase

from prparty.context.remote_url import parse_url
from prparty.runtime.errors import BadInput
from prparty.runtime.settings import load


class Kind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"  # and Forgejo

    def variable(self, name: str) -> str:
        return f"PRPARTY_{self.name}_{name}"


_PUBLIC_URLS = {Kind.GITHUB: "https://github.com", Kind.GITLAB: "https://gitlab.com"}
# The variables in which a CI job usually has its forge's address and a token for it.
_CI_VARIABLES = {Kind.GITHUB: ("GITHUB_SERVER_URL", "GITHUB_TOKEN"), Kind.GITLAB: ("CI_SERVER_URL", "GITLAB_TOKEN")}


@dataclass(frozen=True)
class ForgeSettings:
    url: str = ""
    token: str = field(default="", repr=False)
    app_id: str = ""  # GitHub only
    app_key: str = field(default="", repr=False)
    webhook_secret: str = field(default="", repr=False)
    repositories: str = ""  # patterns such as "acme/*", separated by commas; empty allows all

    @property
    def has_credentials(self) -> bool:
        return bool(self.token or self.app_id)

    def allows(self, repository: str) -> bool:
        patterns = self.repositories.lower().replace(",", " ").split() or ["*"]
        return any(fnmatchcase(repository.lower(), pattern) for pattern in patterns)


def forge_settings(kind: Kind) -> ForgeSettings:
    settings = load(ForgeSettings, kind.variable(""))
    url_variable, token_variable = _CI_VARIABLES.get(kind, ("", ""))
    usual_url = _root(os.environ.get(url_variable) or _PUBLIC_URLS.get(kind, ""), url_variable)
    url = _root(settings.url, kind.variable("URL")) or usual_url
    token = (settings.token or (os.environ.get(token_variable, "") if url == usual_url else "")).strip()
    if not (token.isascii() and token.isprintable()) or " " in token or "," in token:
        raise BadInput(f"{kind.variable('TOKEN')} holds characters that no token has")
    if bool(settings.app_id) != bool(settings.app_key) or (settings.app_id and kind != Kind.GITHUB):
        raise BadInput("an App needs both PRPARTY_GITHUB_APP_ID and PRPARTY_GITHUB_APP_KEY, and only GitHub has Apps")
    return replace(settings, url=url, token=token)


def _root(url: str, variable: str) -> str:
    if not url:
        return ""
    try:
        return str(parse_url(url.strip().rstrip("/") + "/-")).removesuffix("/-")
    except BadInput:
        raise BadInput(f"{variable} must be the forge's address, such as https://git.example.com") from None
