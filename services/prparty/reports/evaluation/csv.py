"""Evaluations as CSV, one row for each commit."""

import csv
import io
from collections.abc import Iterable

from prparty.domain.council import METRICS
from prparty.reports.evaluation import wording
from prparty.reports.text import inert_line
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation

_HEADINGS = (
    *("commit", "date", "title", "complete", "overall_score", "quality_score"),
    *(scale.name for scale in METRICS),
    *(f"{scale.name}_standing" for scale in METRICS),
    *("model", "input_tokens", "output_tokens", "cost", "remark", "notice"),
)


def render(result: Evaluation) -> str:
    return _sheet([result])


def render_range(result: RangeEvaluation) -> str:
    return _sheet(result.evaluations)


def _sheet(evaluations: Iterable[Evaluation]) -> str:
    sheet = io.StringIO()
    # Quoted, so that a spreadsheet which splits at semicolons does not start a new cell inside a title.
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    sheet.write(",".join(_HEADINGS) + "\n")
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in _row(each)] for each in evaluations)
    return sheet.getvalue()


def _row(result: Evaluation) -> list[str | float | None]:
    description, usage = result.description, result.usage
    return [
        *(description.head, description.date, description.title, str(result.complete).lower()),
        *wording.row(result),
        *(metric and wording.standing(metric) for _, metric in wording.metrics(result)),
        *(result.model, usage.input_tokens, usage.output_tokens, usage.cost if usage.HasField("cost") else None),
        *(wording.remark(result), result.notice),
    ]


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    cell = inert_line(cell)
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
