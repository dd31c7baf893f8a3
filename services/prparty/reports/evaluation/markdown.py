"""Evaluations as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence

from prparty.reports.evaluation import wording
from prparty.reports.markdown_text import escape
from prparty.reports.wording import gap_text
from prparty.v1.evaluation_pb2 import Evaluation, RangeEvaluation, Round


def render(result: Evaluation) -> str:
    opening = [f"## {escape(wording.title(result))}", escape(" · ".join(wording.facts(result)))]
    return _document([*opening, section(result)])


def section(result: Evaluation) -> str:
    """Without a title, so that it also fits under a review."""
    if result.unscored_reason:
        return f"{escape(wording.remark(result))}."
    scores = " · ".join(f"{name} **{wording.figure(value)}**" for name, value in wording.scores(result).items())
    blocks = [f"### The council's scores{'' if result.complete else ', incomplete'}", scores]
    blocks.append("\n".join(f"- ⚠️ {escape(gap_text(gap))}" for gap in result.gaps))
    blocks += [_metrics(result), "" if result.model else wording.NO_DISCUSSION, *_advice(result)]
    blocks += map(_round, result.rounds)
    blocks.append(f"<sub>{escape(wording.cost(result))}. {escape(result.notice)}</sub>")
    return "\n\n".join(filter(None, blocks))


def render_range(result: RangeEvaluation) -> str:
    rows = [
        (
            wording.commit(each),
            wording.day(each),
            wording.title(each),
            *("" if value is None else wording.figure(value) for value in wording.row(each)),
        )
        for each in result.evaluations
    ]
    remarks = [(wording.commit(each), text) for each in result.evaluations if (text := wording.remark(each))]
    return _document(
        [
            f"## The council: {escape(result.title)}",
            " · ".join(wording.range_facts(result)),
            " · ".join(f"{name} **{value}**" for name, value in wording.totals(result).items()),
            _table(("Commit", "Date", "Title", *wording.COLUMNS), rows) if rows else "",
            "\n".join(f"- {escape(f'{commit}. {text}')}" for commit, text in remarks),
            f"<sub>{escape(wording.range_method(result))} {escape(result.notice)}</sub>",
        ]
    )


def _metrics(result: Evaluation) -> str:
    rows = [
        (scale.label, wording.amount(scale, metric.value), wording.standing(metric), wording.grounds(scale, metric))
        if metric
        else (scale.label, wording.MISSING, "", "")
        for scale, metric in wording.metrics(result)
    ]
    return _table(("Metric", "Value", "Standing", "Grounds"), rows)


def _advice(result: Evaluation) -> Iterator[str]:
    if result.disagreements:
        yield "### Still in dispute"
        yield "\n".join(
            f"- **{wording.dispute_title(each)}.** {escape(each.point)} *Settled by:* {escape(each.settled_by)}"
            for each in result.disagreements
        )
    if result.recommendations:
        yield "### Recommendations"
        yield "\n".join(
            f"- {escape(each.text)}" + (f" *({wording.agent_name(each.agent)})*" if each.agent else "")
            for each in result.recommendations
        )


def _round(held: Round) -> str:
    blocks = [f"<details><summary>{wording.round_name(held.number)}</summary>"]
    for turn in held.turns:
        aside = "absent" if turn.absent else ", ".join(wording.own_figures(turn))
        blocks.append(f"**{wording.agent_name(turn.agent)}** ({aside}): {escape(turn.absence_reason or turn.position)}")
        blocks.append("\n".join(f"- *{point.label}:* {escape(point.text)}" for point in wording.points(turn)))
    return "\n\n".join(filter(None, (*blocks, "</details>")))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = (map(_cell, row) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *cells))


def _cell(text: str) -> str:
    if re.fullmatch(r"[-+\d.,]*( h)?", text):
        return text  # escaped, a figure would be hard to read in the source
    return escape(text.replace("`", "'") if "|" in text else text)  # a bar inside a code span would end the cell


def _document(blocks: list[str]) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
