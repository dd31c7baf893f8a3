"""Names a pull request, and finds the settings that are meant for its host."""

import re
from dataclasses import dataclass

from prparty.context.remote_url import parse_url
from prparty.forges.settings import ForgeSettings, Kind, forge_settings
from prparty.runtime.errors import BadInput

_WORDS = {Kind.GITHUB: "pull", Kind.GITLAB: "-/merge_requests", Kind.GITEA: "pulls"}
_LINK = rf"(.+?://.+?/.+?/.+?)/({'|'.join(_WORDS.values())})/([1-9][0-9]{{0,9}})(?:[/?#].*)?"
_FORMS = "https://HOST/OWNER/NAME/pull/7, …/pulls/7 or …/-/merge_requests/7"
_LONGEST_LINK = 1000


@dataclass(frozen=True)
class Link:
    kind: Kind
    root: str  # the forge's address, which may have a path
    repository: str  # such as "acme/shop"
    number: int

    def __post_init__(self) -> None:
        parse_url(self.clone_url)  # so that the name can't lead anywhere else in a URL

    @property
    def clone_url(self) -> str:
        return f"{self.root}/{self.repository}.git"

    def __str__(self) -> str:
        return f"{self.root}/{self.repository}/{_WORDS[self.kind]}/{self.number}"


def resolve_link(url: str) -> tuple[Link, ForgeSettings]:
    """A host that the operator has not named gets no credentials."""
    match = re.fullmatch(_LINK, url.strip()[:_LONGEST_LINK])
    try:
        project = parse_url(match[1] if match else "")
    except BadInput:
        match = None
    if not match:
        raise BadInput(f"--pr takes the address of a pull request, with no user or password: {_FORMS}")
    kind = next(kind for kind, word in _WORDS.items() if word == match[2])
    settings = forge_settings(kind)
    if not settings.url or not str(project).startswith(f"{settings.url}/"):
        root = project.origin if kind == Kind.GITLAB else str(project).rsplit("/", 2)[0]
        settings = ForgeSettings(url=root)
    return Link(kind, settings.url, str(project).removeprefix(f"{settings.url}/"), int(match[3])), settings
