"""What the operator allows the context service to fetch."""

import base64
from dataclasses import dataclass, field

from prparty.context.remote_url import RemoteUrl, parse_url
from prparty.runtime.errors import BadInput, PermissionDenied


@dataclass(frozen=True)
class CloneSettings:
    # Separated by commas: "github.com" allows https, and "http://git.internal:8080" allows plain http.
    allowed_hosts: str = ""
    # Separated by commas: "github.com=TOKEN" or "bitbucket.org=USER:TOKEN".
    git_credentials: str = field(default="", repr=False)
    clone_cache_megabytes: int = 10_240
    clone_megabytes: int = 2_048  # for one repository
    clone_timeout: float = 900.0  # seconds, for a fetch that carries on after its call

    def __post_init__(self) -> None:
        if not 0 < self.clone_megabytes <= self.clone_cache_megabytes:
            raise BadInput("PRPARTY_CLONE_MEGABYTES must be above 0 and at most PRPARTY_CLONE_CACHE_MEGABYTES")
        if not 0 < self.clone_timeout <= 86_400:
            raise BadInput("PRPARTY_CLONE_TIMEOUT must be a number of seconds above 0 and at most 86400")
        self._origins()
        self._credentials()

    def require_allowed(self, url: RemoteUrl) -> None:
        if url.origin not in self._origins():
            entry = url.origin.removeprefix("https://")
            raise PermissionDenied(f"cloning from {entry} is not allowed; the operator sets PRPARTY_ALLOWED_HOSTS")

    def authorization(self, url: RemoteUrl) -> str:
        """The header's value for this host, or nothing."""
        secret = self._credentials().get(url.host)
        if not secret:
            return ""
        # GitHub, GitLab and Gitea take a token as the password of any user.
        pair = secret if ":" in secret else f"x-access-token:{secret}"
        return f"Basic {base64.b64encode(pair.encode()).decode()}"

    def _origins(self) -> set[str]:
        return {_place(entry, "PRPARTY_ALLOWED_HOSTS").origin for entry in _entries(self.allowed_hosts)}

    def _credentials(self) -> dict[str, str]:
        pairs = [entry.partition("=") for entry in _entries(self.git_credentials)]
        if not all(secret for _, _, secret in pairs):
            raise BadInput("PRPARTY_GIT_CREDENTIALS: each entry has the form HOST=TOKEN or HOST=USER:TOKEN")
        return {_place(host, "PRPARTY_GIT_CREDENTIALS").host: secret for host, _, secret in pairs}


def _entries(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _place(entry: str, setting: str) -> RemoteUrl:
    try:
        url = parse_url((entry if "://" in entry else f"https://{entry}").rstrip("/") + "/-")
    except BadInput:
        url = None
    if not url or url.path != "/-":
        raise BadInput(f"{setting}: name hosts as github.com or http://git.internal:8080, with no path or wildcard")
    return url
