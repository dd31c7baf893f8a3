"""Clone URLs in one form, so that what is checked is exactly what is fetched."""

from typing import NamedTuple

from prparty.domain.patterns import regex
from prparty.runtime.errors import BadInput

_URL = regex(
    r"(?ai)(?P<scheme>https?)://(?P<host>[a-z0-9][a-z0-9.-]{0,252}|\[[0-9a-f:]{2,39}\])(?::(?P<port>[1-9][0-9]{0,4}))?"
    r"(?P<path>(?:/[\w~.+-]{1,255}){1,24})/?"
)
_DEFAULT_PORTS = {"http": "80", "https": "443"}


class RemoteUrl(NamedTuple):
    scheme: str
    host: str  # in lower case, with its port unless that is the default
    path: str  # with a slash in front, and ".git" if it was given

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    def __str__(self) -> str:
        return self.origin + self.path


def parse_url(url: str) -> RemoteUrl:
    """No message repeats the URL, which may hold a password."""
    match = _URL.fullmatch(url)
    if not match and "://" in url and "@" in url:
        raise BadInput("a clone URL can't hold a user or a password; the operator sets PRPARTY_GIT_CREDENTIALS")
    if not match or any(not part.removesuffix(".git").strip(".") for part in match["path"].split("/")[1:]):
        raise BadInput("a clone URL has the form https://host/owner/name, with no query, escapes or `..`")
    scheme, host = match["scheme"].lower(), match["host"].lower()
    has_port = match["port"] not in (None, _DEFAULT_PORTS[scheme])
    return RemoteUrl(scheme, f"{host}:{match['port']}" if has_port else host, match["path"])


def canonical(url: str) -> str:
    """Such as "github.com/owner/name": the form in which repositories are granted to callers."""
    _, host, path = parse_url(url)
    return host + path.removesuffix(".git")
