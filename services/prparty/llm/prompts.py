"""Fills the templates in prompts/."""

import hashlib
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from prparty import __version__
from prparty.runtime.assets import asset_folder

if TYPE_CHECKING:
    from jinja2 import Environment


class Prompt(NamedTuple):
    """Sent as system, shared, user: what repeats between calls comes first, where providers can cache it."""

    system: str  # instructions alone, never text from a change
    user: str
    shared: str = ""  # material that several calls have in common; Anthropic charges extra to cache it

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, (self.system, self.shared, self.user)))


def render(template: str, /, **values: object) -> str:
    """`template` is a path under prompts/, such as "search/system.md"."""
    return _environment().get_template(template).render(values).strip()


@cache
def prompt_version() -> str:
    """Changes with any template and with each release, so that no answer to an older question is reused."""
    digest = hashlib.sha256(__version__.encode())
    for file in sorted(asset_folder("prompts").rglob("*")):
        if file.is_file():
            digest.update(file.name.encode() + file.read_bytes())
    return digest.hexdigest()


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader(asset_folder("prompts"))
    return Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
