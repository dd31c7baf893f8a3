"""The stylesheet, art and templates that the HTML reports and the web page share."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from prparty.domain.party import PARTY
from prparty.domain.words import word
from prparty.reports.text import inert
from prparty.v1.finding_pb2 import Character

_HERE = Path(__file__).parent


def stylesheet() -> str:
    sheets = (_HERE / "styles" / f"{name}.css" for name in ("base", "stage", "findings"))
    return "\n".join(sheet.read_text(encoding="utf-8") for sheet in sheets)


def templates(*folders: Path) -> Environment:
    """The shared templates and art, with those in `folders`. Every value is escaped and made inert."""
    environment = Environment(
        loader=FileSystemLoader([*folders, _HERE / "templates", _HERE / "art"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: inert(value) if type(value) is str else value,
    )
    environment.globals["party"] = {word(Character, member.id): member for member in PARTY}
    environment.globals["stylesheet"] = lambda: Markup(stylesheet())
    return environment
