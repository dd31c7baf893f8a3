"""The forges' APIs, each behind the `Forge` interface."""

from collections.abc import Callable

from prparty.forges.forge import Forge
from prparty.forges.hosts.gitea import Gitea
from prparty.forges.hosts.github import GitHub
from prparty.forges.hosts.gitlab import GitLab
from prparty.forges.links import Link
from prparty.forges.settings import ForgeSettings, Kind

_FORGES: dict[Kind, Callable[[Link, ForgeSettings], Forge]] = {
    Kind.GITHUB: GitHub,
    Kind.GITLAB: GitLab,
    Kind.GITEA: Gitea,
}


def connect(link: Link, settings: ForgeSettings) -> Forge:
    return _FORGES[link.kind](link, settings)
