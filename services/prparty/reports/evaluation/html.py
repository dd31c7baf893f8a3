"""Evaluations as one self-contained page."""

from base64 import b64encode
from functools import partial
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from prparty.domain import council
from prparty.domain.words import word
from prparty.reports import wording as review_wording
from prparty.reports.evaluation import charts, wording
from prparty.reports.look import templates
from prparty.reports.look.markup import prose
from prparty.v1.evaluation_pb2 import Agent, Evaluation, RangeEvaluation
from prparty.v1.finding_pb2 import Severity

_TEMPLATES = Path(__file__).with_name("templates")


def render(result: Evaluation) -> str:
    return _environment().get_template("evaluation.html").render(result=result)


def section(result: Evaluation) -> Markup:
    """For a page that already has the shared stylesheet."""
    return Markup(_environment().get_template("section.html").render(result=result))


def render_range(result: RangeEvaluation) -> str:
    script = (_TEMPLATES / "sort.js").read_text(encoding="utf-8")
    digest = b64encode(sha256(script.encode()).digest()).decode()
    return _environment().get_template("range.html").render(result=result, script=Markup(script), digest=digest)


def _environment() -> Environment:
    environment = templates(_TEMPLATES)
    environment.filters |= {"prose": prose, "agent": partial(word, Agent), "severity": partial(word, Severity)}
    environment.globals |= {"council": council, "charts": charts, "wording": wording, "review_wording": review_wording}
    return environment
